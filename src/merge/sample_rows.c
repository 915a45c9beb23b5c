#include "src/merge/sample_rows.h"

#include "src/base/scramble.h"
#include "src/format/limits.h"
#include "src/merge/instance_blocks.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CHUNKS = GPM_MAX_FRAMES / GPM_CHUNK_ENTRIES, MIN_ROWS_OF_A_RANK = 128 };
_Static_assert(GPM_MAX_SAMPLE_ENTRIES <= GPM_MAX_FRAMES, "MAX_CHUNKS serves both");

/* The entries of one type, as far as they were published when this was made. */
struct entries {
    const struct gpm_entry_chunk *chunks[MAX_CHUNKS];
    uint32_t count;
};

struct rank_samples {
    const struct gpm_journal_reader *reader;
    const struct gpm_dictionary *dictionary;
    struct gpm_byte_sink *sink;
    struct entries frames, samples;
    uint8_t is_sent[GPM_MAX_FRAMES / 8 + 1]; /* a bit for each frame */
};

static void find_entries(const struct gpm_journal_reader *reader, enum gpm_record_type type,
                         struct entries *entries)
{
    size_t chunks = entries->count = 0;
    for (const struct gpm_record *record = NULL; (record = gpm_reader_next(reader, record));) {
        if (record->type != type || chunks == MAX_CHUNKS ||
            entries->count != chunks * GPM_CHUNK_ENTRIES)
            continue;
        const struct gpm_entry_chunk *chunk = (const void *)record;
        const uint32_t count = GPM_LOAD(chunk->count);
        entries->chunks[chunks++] = chunk;
        entries->count += GPM_MIN(count, (uint32_t)GPM_CHUNK_ENTRIES);
    }
}

static const void *entry_at(const struct entries *entries, uint32_t number, size_t size)
{
    return (const char *)entries->chunks[(number - 1) / GPM_CHUNK_ENTRIES]->entries +
           (number - 1) % GPM_CHUNK_ENTRIES * size;
}

/* The texts of a frame, as references of the journal. */
struct frame_texts {
    gpm_ref name, module, build_id;
    uint32_t first_line; /* of a Python function */
};

static struct frame_texts texts_of(const struct gpm_journal_reader *reader, gpm_ref code)
{
    if (gpm_reader_entry(reader, code, GPM_RECORD_MODULE)) {
        const struct gpm_module_record *module = (const void *)(reader->bytes + code);
        return (struct frame_texts){.module = module->path, .build_id = module->build_id};
    }
    if (gpm_reader_entry(reader, code, GPM_RECORD_PYTHON_FUNCTION)) {
        const struct gpm_python_function *function = (const void *)(reader->bytes + code);
        return (struct frame_texts){
            .name = function->name, .module = function->file, .first_line = function->first_line};
    }
    return (struct frame_texts){.name = code};
}

void gpm_samples_define_texts(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary)
{
    struct entries frames;
    find_entries(reader, GPM_RECORD_FRAMES, &frames);
    for (uint32_t number = 1; number <= frames.count; number++) {
        const struct gpm_frame_entry *frame = entry_at(&frames, number, sizeof *frame);
        const struct frame_texts texts = texts_of(reader, frame->code);
        gpm_reader_text_item(reader, dictionary, texts.name);
        gpm_reader_text_item(reader, dictionary, texts.module);
        gpm_reader_text_item(reader, dictionary, texts.build_id);
    }
}

static int32_t text_value(const struct rank_samples *rank, gpm_ref text)
{
    return (int32_t)gpm_reader_value(rank->reader, rank->dictionary, text, GPM_RECORD_TEXT);
}

static bool is_sent(const struct rank_samples *rank, uint32_t number)
{
    return rank->is_sent[number / 8] >> number % 8 & 1;
}

/* Sends the frame and those above it that have not been sent, innermost first. False if there is no
 * such frame. */
static bool send_stack(struct rank_samples *rank, int64_t innermost)
{
    if (innermost < 1 || innermost > rank->frames.count)
        return false;
    for (uint32_t number = (uint32_t)innermost; number && !is_sent(rank, number);) {
        const struct gpm_frame_entry *frame = entry_at(&rank->frames, number, sizeof *frame);
        const struct frame_texts texts = texts_of(rank->reader, frame->code);
        struct gpm_sent_frame sent = {.number = number,
                                      .parent = frame->parent,
                                      .name = text_value(rank, texts.name),
                                      .module = text_value(rank, texts.module),
                                      .build_id = text_value(rank, texts.build_id),
                                      .offset = frame->offset,
                                      .function = texts.name ? texts.first_line : frame->function};
        if (sent.parent >= number)
            sent.parent = 0;
        gpm_block_write(rank->sink, GPM_BLOCK_FRAME, &sent, sizeof sent);
        rank->is_sent[number / 8] |= (uint8_t)(1 << number % 8);
        number = sent.parent;
    }
    return true;
}

static struct gpm_sample_entry sample_at(const struct rank_samples *rank, uint32_t number)
{
    struct gpm_sample_entry sample =
        *(const struct gpm_sample_entry *)entry_at(&rank->samples, number, sizeof sample);
    if (sample.key.activity >= GPM_ACTIVITY_COUNT || sample.key.unwound >= GPM_UNWOUND_COUNT ||
        sample.count <= 0 || (uint64_t)sample.time_ns >> 62)
        sample.time_ns = 0;
    return sample;
}

/* The time below which rows are sampled, so that there are at most `rows`; 0 if all fit. */
static int64_t threshold_ns(const struct rank_samples *rank, bool is_main_thread, int64_t rows)
{
    int64_t count = 0, share_ns = 1;
    for (uint32_t number = 1; number <= rank->samples.count; number++) {
        const struct gpm_sample_entry sample = sample_at(rank, number);
        if ((bool)sample.key.is_main_thread == is_main_thread) {
            count++;
            share_ns += sample.time_ns / rows;
        }
    }
    return count > rows ? GPM_MAX(share_ns, 1) : 0;
}

/* The main thread has a share of its own, since the others together may have far more time. */
static void send_samples(struct rank_samples *rank, bool is_main_thread, int64_t rows)
{
    const int64_t least_ns = threshold_ns(rank, is_main_thread, rows);
    const uint64_t phase = (uint64_t)(rank->reader->header.rank + 1) * GPM_SCRAMBLE;
    int64_t light_ns = least_ns ? (int64_t)(phase % (uint64_t)least_ns) : 0;
    for (uint32_t number = 1; number <= rank->samples.count; number++) {
        struct gpm_sample_entry sample = sample_at(rank, number);
        if (!sample.time_ns || (bool)sample.key.is_main_thread != is_main_thread)
            continue;
        if (sample.time_ns < least_ns) {
            if ((light_ns += sample.time_ns) < least_ns)
                continue;
            light_ns -= sample.time_ns = least_ns;
        }
        const struct gpm_samples_row row = GPM_FILE_ROW(
            samples, .rank = rank->reader->header.rank, .is_main_thread = is_main_thread,
            .node =
                gpm_reader_value(rank->reader, rank->dictionary, sample.key.node, GPM_RECORD_NODE),
            .frame = sample.key.frame, .activity = sample.key.activity,
            .is_blocked = sample.key.is_blocked != 0, .unwound = sample.key.unwound,
            .count = sample.count, .time_ns = sample.time_ns);
        if (send_stack(rank, row.frame))
            gpm_block_write(rank->sink, GPM_TABLE_samples, &row, sizeof row);
    }
}

static bool send_sample_of_instance(void *context, uint32_t number, struct gpm_sent_sample *sent)
{
    struct rank_samples *rank = context;
    if (number < 1 || number > rank->samples.count)
        return false;
    const struct gpm_sample_entry sample = sample_at(rank, number);
    *sent = (struct gpm_sent_sample){
        .node = (int32_t)gpm_reader_value(rank->reader, rank->dictionary, sample.key.node,
                                          GPM_RECORD_NODE),
        .frame = (int32_t)sample.key.frame,
        .activity = sample.key.activity};
    return sample.time_ns && send_stack(rank, sample.key.frame);
}

/* For a table whose rows have a frame at that offset. */
static void send_stacks(struct rank_samples *rank, enum gpm_table table, size_t frame_offset)
{
    const size_t size = gpm_tables[table].width * sizeof(int64_t);
    for (const struct gpm_record *record = NULL;
         (record = gpm_reader_next(rank->reader, record));) {
        const struct gpm_row *stored = (const void *)record;
        if (record->type != GPM_RECORD_ROW || stored->table != table)
            continue;
        int64_t row[GPM_MAX_COLUMNS];
        memcpy(row, stored->values, size);
        row[0] = rank->reader->header.rank;
        if (send_stack(rank, row[frame_offset / sizeof *row]))
            gpm_block_write(rank->sink, table, row, size);
    }
}

static const struct gpm_gpu_idle_row *next_gpu_idle_row(const struct gpm_journal_reader *reader,
                                                        const struct gpm_record **record)
{
    while ((*record = gpm_reader_next(reader, *record))) {
        const struct gpm_row *stored = (const void *)*record;
        const struct gpm_gpu_idle_row *row = (const void *)stored->values;
        if ((*record)->type == GPM_RECORD_ROW && stored->table == GPM_TABLE_gpu_idle &&
            (uint64_t)row->cause < gpm_enums[GPM_TYPE_DELAY].count &&
            !((uint64_t)row->time_ns >> 56) &&
            (uint64_t)row->estimated_ns <= (uint64_t)row->time_ns)
            return row;
    }
    return NULL;
}

/* Those with a stack are sampled as in send_samples, so that there are at most `rows` of them. */
static void send_gpu_idle_rows(struct rank_samples *rank, int64_t rows)
{
    const struct gpm_journal_reader *reader = rank->reader;
    const struct gpm_record *record = NULL;
    const struct gpm_gpu_idle_row *stored;
    int64_t stacks = 0, share = 0;
    while ((stored = next_gpu_idle_row(reader, &record))) {
        stacks += stored->frame != 0;
        share += stored->frame ? stored->time_ns / rows : 0;
    }
    for (int64_t light = share / 2; (stored = next_gpu_idle_row(reader, &record));) {
        struct gpm_gpu_idle_row row = *stored;
        if (row.frame && stacks > rows && row.time_ns < share) {
            if ((light += row.time_ns) < share)
                continue;
            row.estimated_ns = 2 * row.estimated_ns > row.time_ns ? share : 0;
            light -= row.time_ns = share;
        }
        row.rank = reader->header.rank;
        row.node = gpm_reader_value(reader, rank->dictionary, row.node, GPM_RECORD_NODE);
        row.time_ns = gpm_reader_ns(reader, row.time_ns);
        row.estimated_ns = gpm_reader_ns(reader, row.estimated_ns);
        if (!row.frame || send_stack(rank, row.frame))
            gpm_block_write(rank->sink, GPM_TABLE_gpu_idle, &row, sizeof row);
    }
}

bool gpm_write_sample_rows(const struct gpm_journal_reader *reader,
                           const struct gpm_dictionary *dictionary, const struct gpm_run *run,
                           struct gpm_byte_sink *sink)
{
    struct rank_samples *rank = calloc(1, sizeof *rank);
    if (!rank)
        return false;
    rank->reader = reader;
    rank->dictionary = dictionary;
    rank->sink = sink;
    find_entries(reader, GPM_RECORD_SAMPLES, &rank->samples);
    find_entries(reader, GPM_RECORD_FRAMES, &rank->frames);
    const int64_t rows = GPM_MAX(GPM_MAX_JOB_SAMPLE_ROWS / 2 / GPM_MAX(run->ranks, 1U),
                                 (uint32_t)MIN_ROWS_OF_A_RANK);
    send_samples(rank, true, rows);
    send_samples(rank, false, rows);
    send_gpu_idle_rows(rank, rows / 2);
    gpm_write_instances(reader, dictionary, run->ranks,
                        (struct gpm_sample_sender){send_sample_of_instance, rank}, sink);
    if (!run->complete) {
        send_stacks(rank, GPM_TABLE_last_stacks, offsetof(struct gpm_last_stacks_row, frame));
        send_stacks(rank, GPM_TABLE_recent_stacks, offsetof(struct gpm_recent_stacks_row, frame));
    }
    free(rank);
    return true;
}
