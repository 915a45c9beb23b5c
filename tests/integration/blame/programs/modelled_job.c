/* Merges the journals of a job whose times are exact: modelled_job WRITER CASE RANKS STEPS.
 *
 * In each step a rank spends 4 ms in the function "common", and as long as its case says in
 * "extra", inside the region "step". It then waits for all others, which takes 10 us beyond the
 * last one's arrival. In the case "chain" it waits for the next rank instead. */
#include "src/format/limits.h"
#include "src/merge/merge.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { START = 1000, MS = 1000000, COMMON_NS = 4 * MS, TRANSFER_NS = 10000 };
enum { COMMON = 1, EXTRA };

static const char *name;
static int ranks, steps;

static bool is(const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

static int64_t extra_ns(int rank, int step)
{
    if (is("moving"))
        return rank == step % ranks ? 4 * MS : 0;
    if (is("rare_io"))
        return rank == step / 1000 % ranks && step % 1000 == 999 ? 2000 * MS : 0;
    return !is("even") && rank == ranks - 1 ? 4 * MS : 0;
}

static int64_t step_ns(int step)
{
    return COMMON_NS + TRANSFER_NS +
           (is("even")      ? 0
            : is("rare_io") ? (step % 1000 == 999) * 2000 * MS
                            : 4 * MS);
}

static struct {
    _Alignas(GPM_RECORD_ALIGNMENT) char bytes[1 << 20];
    uint32_t used;
} journal;

static void *append(enum gpm_record_type type, size_t size)
{
    size = GPM_ROUND_UP(size, GPM_RECORD_ALIGNMENT);
    struct gpm_record *record = memset(journal.bytes + journal.used, 0, size);
    *record = (struct gpm_record){type, (uint32_t)size};
    journal.used += size;
    assert(journal.used <= sizeof journal.bytes);
    return record;
}

static gpm_ref ref_of(const void *record)
{
    return (gpm_ref)((const char *)record - journal.bytes);
}

static gpm_ref text(const char *bytes)
{
    struct gpm_text *record = append(GPM_RECORD_TEXT, sizeof *record + strlen(bytes) + 1);
    memcpy(record->bytes, bytes, strlen(bytes));
    return ref_of(record);
}

#define ROW(table, ...) add_row(GPM_TABLE_##table, &GPM_ROW(table, __VA_ARGS__))
static void add_row(enum gpm_table table, const void *values)
{
    const size_t size = gpm_tables[table].width * sizeof(int64_t);
    struct gpm_row *row = append(GPM_RECORD_ROW, sizeof *row + size);
    row->table = table;
    memcpy(row->values, values, size);
}

static gpm_ref add_node(gpm_ref parent, uint32_t tag, const char *label, int64_t total)
{
    const gpm_ref label_text = text(label);
    struct gpm_node *node = append(GPM_RECORD_NODE, sizeof *node);
    *node = (struct gpm_node){node->record,   parent,         tag,
                              .timed = steps, .total = total, .name = label_text};
    return ref_of(node);
}

static void add_samples(gpm_ref region, int64_t all_extra_ns)
{
    const struct gpm_frame_entry frames[] = {{.code = text("common")}, {.code = text("extra")}};
    const struct gpm_sample_entry samples[] = {
        {{COMMON, region, GPM_COMPUTING, .is_main_thread = true},
         4 * steps,
         (int64_t)steps * COMMON_NS},
        {{EXTRA, region, is("rare_io") ? GPM_DOING_IO : GPM_COMPUTING, .is_main_thread = true},
         all_extra_ns / MS,
         all_extra_ns}};
    struct gpm_entry_chunk *chunk =
        append(GPM_RECORD_FRAMES, sizeof *chunk + GPM_CHUNK_ENTRIES * sizeof *frames);
    chunk->count = 2;
    memcpy(chunk->entries, frames, sizeof frames);
    chunk = append(GPM_RECORD_SAMPLES, sizeof *chunk + GPM_CHUNK_ENTRIES * sizeof *samples);
    chunk->count = 2;
    memcpy(chunk->entries, samples, sizeof samples);
}

static struct gpm_instance instance_of(int rank, int step, gpm_ref call)
{
    const int64_t busy_ns = COMMON_NS + extra_ns(rank, step);
    const uint64_t mixed = (uint64_t)(step + 1) * 0x9e3779b97f4a7c15U;
    struct gpm_instance instance = {.key = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U,
                                    .period = (uint64_t)step_ns(step),
                                    .duration = (uint64_t)(step_ns(step) - busy_ns),
                                    .node = call,
                                    .members = (uint32_t)ranks,
                                    .sampled_ns = busy_ns};
    for (int i = 0; i < GPM_INSTANCE_SAMPLES; i++)
        instance.samples[i] =
            (2 * i + 1) * busy_ns / 2 / GPM_INSTANCE_SAMPLES < COMMON_NS ? COMMON : EXTRA;
    return instance;
}

/* The odd ranks have a higher threshold, as ranks whose stores filled sooner would. */
static void add_instances(int rank, gpm_ref call)
{
    const uint64_t threshold = steps <= GPM_MAX_INSTANCES ? 1 : (uint64_t)steps * 2000 << rank % 2;
    struct gpm_instance_chunk *chunk = NULL;
    for (int step = 0, count = 0; step < steps; step++) {
        const struct gpm_instance instance = instance_of(rank, step, call);
        if (!gpm_instance_is_kept(instance.key, instance.period, threshold))
            continue;
        if (count % GPM_CHUNK_INSTANCES == 0)
            chunk = append(GPM_RECORD_INSTANCES, sizeof *chunk);
        chunk->threshold = threshold;
        chunk->instances[count++ % GPM_CHUNK_INSTANCES] = instance;
    }
}

static void add_waiting(int rank, gpm_ref root, int64_t total)
{
    const uint32_t operation = is("chain") ? GPM_OP_SEND_RECEIVE : GPM_OP_ALL_TO_ALL;
    const gpm_ref call =
        add_node(root, GPM_TAG(GPM_MPI, GPM_ROLE_COMMUNICATION, operation) | GPM_TAG_BLOCKS,
                 is("chain") ? "MPI_Sendrecv" : "MPI_Allreduce", total);
    ROW(message_sizes, .node = call, .size_class = 8, .group_size = is("chain") ? 0 : ranks,
        .count = steps, .total_ns = total, .min_ns = TRANSFER_NS);
    if (is("chain"))
        ROW(peer_waits, .node = call, .peer = (rank + 1) % ranks, .count = steps,
            .total_ns = total);
    else
        add_instances(rank, call);
}

static struct gpm_journal_reader open_journal(int rank)
{
    int64_t wall_ns = 0, all_extra_ns = 0;
    for (int step = 0; step < steps; step++) {
        wall_ns += step_ns(step);
        all_extra_ns += extra_ns(rank, step);
    }
    const int64_t busy_ns = (int64_t)steps * COMMON_NS + all_extra_ns;
    journal.used = sizeof(struct gpm_journal_header);
    ROW(ranks, .host = text("host"));
    const gpm_ref root = add_node(0, GPM_TAG_ROOT | GPM_TAG_MAIN, "", 0);
    add_samples(add_node(root, GPM_REGION, "step", busy_ns), all_extra_ns);
    add_waiting(rank, root, wall_ns - busy_ns);

    struct gpm_journal_header header = {.version = gpm_journal_version(),
                                        .used = journal.used,
                                        .rank = rank,
                                        .ranks = ranks,
                                        .start_ticks = START,
                                        .end_ticks = START + (uint64_t)wall_ns,
                                        .ns_per_tick = 1};
    memcpy(header.magic, GPM_JOURNAL_MAGIC, sizeof header.magic);
    memcpy(journal.bytes, &header, sizeof header);
    void *copy =
        memcpy(aligned_alloc(GPM_RECORD_ALIGNMENT, journal.used), journal.bytes, journal.used);
    struct gpm_journal_reader reader;
    const char *problem = gpm_reader_open(&reader, copy, journal.used);
    assert(!problem && !reader.damaged);
    return reader;
}

int main(int argc, char **argv)
{
    assert(argc == 5);
    name = argv[2];
    ranks = (int)strtol(argv[3], NULL, 10);
    steps = (int)strtol(argv[4], NULL, 10);
    static struct gpm_merge merge = {.output = "job.hdf", .run.complete = true};
    merge.writer = argv[1];
    merge.reader_count = merge.run.ranks = (uint32_t)ranks;
    merge.readers = calloc((size_t)ranks, sizeof *merge.readers);
    for (int rank = 0; rank < ranks; rank++)
        merge.readers[rank] = open_journal(rank);
    return !gpm_merge(&merge);
}
