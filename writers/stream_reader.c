#include "writers/stream_reader.h"

#include "src/format/journal_layout.h"
#include "writers/fatal.h"
#include "writers/hdf5/compress_pool.h"
#include "writers/samples/frames.h"
#include "writers/symbols/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_ROWS = 128 };

struct reader {
    struct gpm_stream_consumers *to;
    bool are_names_resolved;
    int64_t inline_text;    /* the last GPM_BLOCK_INLINE_TEXT, as an index of /strings */
    int64_t next_rank;      /* one more than the rank whose rows are arriving */
    int64_t next_ranks_row; /* the first rank that has no row of /ranks yet */
    int64_t writer_host;    /* rank 0's host, on which the writer runs */
    struct gpm_frames frames;
    struct gpm_array samples; /* the rank's rows of /samples so far */
};

static void read_exactly(void *bytes, size_t size)
{
    if (fread(bytes, 1, size, stdin) != size)
        gpm_fail("the merge broke off");
}

struct gpm_run gpm_stream_read_header(void)
{
    struct gpm_block block;
    struct gpm_run run = {0};
    read_exactly(&block, sizeof block);
    if (block.type == GPM_BLOCK_BEGIN && block.size == sizeof run)
        read_exactly(&run, sizeof run);
    if (run.journal_version != gpm_journal_version())
        gpm_fail("the writer belongs to another release of gprof_mpi");
    return run;
}

static int64_t read_text(struct reader *reader, size_t size)
{
    char *text = gpm_or_fail(calloc(size + 1, 1));
    read_exactly(text, size);
    int64_t index = gpm_names_intern(&reader->to->names, text);
    free(text);
    return index;
}

static void append_missing_journal_row(struct gpm_stream_consumers *to, int64_t rank)
{
    to->names.missing_ranks++;
    char provides[GPM_FEATURES_TEXT_BYTES];
    gpm_features_to_text(GPM_PROVIDES_CALL_TREE, provides);
    struct gpm_collectors_row row =
        GPM_FILE_ROW(collectors, .rank = rank, .state = GPM_UNAVAILABLE);
    row.name = gpm_names_intern(&to->names, "recorder");
    row.reason = gpm_names_intern(&to->names, "there is no journal");
    row.provides = gpm_names_intern(&to->names, provides);
    gpm_totals_add_row(&to->totals, GPM_TABLE_collectors, &row);
    gpm_hdf5_append(&to->file, GPM_TABLE_collectors, &row);
}

/* Many of a rank's samples become equal once their frames are lines and no longer instructions. */
static void finish_samples(struct reader *reader)
{
    struct gpm_samples_row *rows = reader->samples.items;
    size_t key_width = gpm_schema_key_width(GPM_TABLE_samples), kept = 0;
    if (reader->samples.count)
        qsort_r(rows, reader->samples.count, sizeof *rows, gpm_schema_compare_keys, &key_width);
    for (size_t i = 0; i < reader->samples.count; i++) {
        if (kept && gpm_schema_compare_keys(&rows[kept - 1], &rows[i], &key_width) == 0)
            gpm_schema_combine(GPM_TABLE_samples, &rows[kept - 1].rank, &rows[i].rank);
        else
            rows[kept++] = rows[i];
    }
    for (size_t i = 0; i < kept; i++) {
        gpm_totals_add_row(&reader->to->totals, GPM_TABLE_samples, &rows[i]);
        gpm_sample_summary_add(&reader->to->sample_summary, &rows[i]);
        gpm_waiting_add_row(&reader->to->waiting, GPM_TABLE_samples, &rows[i]);
    }
    gpm_hdf5_append_rows(&reader->to->file, GPM_TABLE_samples, rows, kept);
    reader->samples.count = 0;
}

/* Called before a rank's first row, and at the end. By then all nodes and sites have arrived. */
static void advance_to_rank(struct reader *reader, int64_t rank)
{
    if (!reader->are_names_resolved) {
        gpm_demangle_kernels(&reader->to->names);
        gpm_resolve_sites(&reader->to->names);
        gpm_names_assign_labels(&reader->to->names);
        reader->are_names_resolved = true;
    }
    finish_samples(reader);
    gpm_gpu_idle_finish_rank(&reader->to->gpu_idle, &reader->to->blame,
                             &reader->to->waiting.summaries.causes, &reader->to->file);
    gpm_waiting_end_rank(&reader->to->waiting);
    for (; reader->next_rank < rank; reader->next_rank++)
        append_missing_journal_row(reader->to, reader->next_rank);
    reader->next_rank = GPM_MAX(reader->next_rank, rank + 1);
}

/* Gives each rank below `end` that has no row of /ranks a row in which all is unknown. That
 * includes the sums, which GPM_FILE_ROW would start at 0. */
static void append_unknown_ranks(struct reader *reader, int64_t end)
{
    for (; reader->next_ranks_row < end; reader->next_ranks_row++) {
        int64_t row[GPM_MAX_COLUMNS] = {reader->next_ranks_row};
        for (size_t column = 1; column < gpm_tables[GPM_TABLE_ranks].width; column++)
            row[column] = GPM_UNKNOWN;
        gpm_hdf5_append(&reader->to->file, GPM_TABLE_ranks, row);
    }
}

static void accept_ranks_row(struct reader *reader, const struct gpm_ranks_row *row)
{
    const struct gpm_name_tables *names = &reader->to->names;
    if (row->rank < reader->next_ranks_row)
        gpm_fail("rank %lld came twice", (long long)row->rank);
    append_unknown_ranks(reader, row->rank);
    reader->next_ranks_row++;
    if (row->rank == 0)
        reader->writer_host = row->host;
    /* The writer inherits rank 0's CPU affinity, often a single CPU. It borrows the CPUs of the
     * host's other ranks, which only wait for it, unless this is a recovery. */
    if (names->run.complete && row->host >= 0 && row->host == reader->writer_host)
        gpm_compress_pool_add_cpus(gpm_names_text(names, row->cpus));
}

/* For a row of a GPM_BY_RANK table: checks the rank, fills in the inline text, and aggregates. */
static void accept_row(struct reader *reader, enum gpm_table table, int64_t *row)
{
    int64_t rank = row[0];
    if (rank < 0 || rank >= reader->to->names.run.ranks)
        gpm_fail("rank %lld is not one of the run's", (long long)rank);
    if (rank < reader->next_rank - 1)
        gpm_fail("rank %lld came out of turn", (long long)rank);
    if (rank >= reader->next_rank)
        advance_to_rank(reader, rank);
    size_t text_column = gpm_inline_text_column(table);
    if (text_column && row[text_column] != GPM_UNKNOWN)
        row[text_column] = reader->inline_text;
    if (table == GPM_TABLE_ranks)
        accept_ranks_row(reader, (const void *)row);
    const bool has_frames = table == GPM_TABLE_samples || table == GPM_TABLE_last_stacks ||
                            table == GPM_TABLE_recent_stacks || table == GPM_TABLE_gpu_idle;
    for (size_t i = 0; has_frames && i < gpm_tables[table].width; i++)
        if (gpm_tables[table].columns[i].type == GPM_TYPE_FRAME)
            row[i] = gpm_frames_row(&reader->frames, row[i]);
    if (table == GPM_TABLE_samples) {
        memcpy(gpm_or_fail(gpm_array_add(&reader->samples, 1)), row, reader->samples.item_size);
        return;
    }
    gpm_totals_add_row(&reader->to->totals, table, row);
    gpm_job_figures_add_row(&reader->to->job_figures, table, row);
    gpm_gpu_idle_add_row(&reader->to->gpu_idle, table, row);
    gpm_waiting_add_row(&reader->to->waiting, table, row);
    gpm_last_seen_add_row(&reader->to->last_seen, table, row);
    gpm_nccl_hangs_add_row(&reader->to->nccl_hangs, table, row);
}

static void read_rows(struct reader *reader, enum gpm_table table, size_t size)
{
    const struct gpm_table_schema *schema = &gpm_tables[table];
    size_t width = schema->width, left = size / (width * sizeof(int64_t));
    if (schema->flags & GPM_HELD) {
        read_exactly(gpm_or_fail(gpm_array_add(&reader->to->names.held[table], left)), size);
        return;
    }
    for (int64_t rows[BATCH_ROWS * GPM_MAX_COLUMNS]; left;) {
        /* Rows for missing ranks may have to go in between those of /ranks. */
        size_t count = table == GPM_TABLE_ranks ? 1 : GPM_MIN(left, (size_t)BATCH_ROWS);
        read_exactly(rows, count * width * sizeof *rows);
        for (size_t i = 0; schema->flags & GPM_BY_RANK && i < count; i++)
            accept_row(reader, table, rows + i * width);
        if (table != GPM_TABLE_samples && table != GPM_TABLE_gpu_idle)
            gpm_hdf5_append_rows(&reader->to->file, table, rows, count);
        left -= count;
    }
}

static void read_frame(struct reader *reader)
{
    struct gpm_sent_frame frame;
    read_exactly(&frame, sizeof frame);
    gpm_frames_receive(&reader->frames, &frame);
}

static void read_instance(struct reader *reader, size_t size)
{
    struct gpm_sent_instance instance = {0};
    if (size <= sizeof instance)
        read_exactly(&instance, size);
    if (!instance.key || instance.sample_count > GPM_INSTANCE_SAMPLES)
        gpm_fail("the merge sent an instance that makes no sense");
    for (size_t i = 0; i < instance.sample_count; i++)
        instance.samples[i].frame =
            (int32_t)gpm_frames_row(&reader->frames, instance.samples[i].frame);
    gpm_waiting_add_instance(&reader->to->waiting, &instance);
}

void gpm_stream_read_body(struct gpm_stream_consumers *consumers)
{
    struct reader reader = {.to = consumers,
                            .writer_host = GPM_UNKNOWN,
                            .samples = GPM_ARRAY_OF(struct gpm_samples_row)};
    gpm_frames_init(&reader.frames, &consumers->names);
    struct gpm_block block;
    for (read_exactly(&block, sizeof block); block.type != GPM_BLOCK_END;
         read_exactly(&block, sizeof block)) {
        if (block.type == GPM_BLOCK_TEXT)
            read_text(&reader, block.size);
        else if (block.type == GPM_BLOCK_INLINE_TEXT)
            reader.inline_text = read_text(&reader, block.size);
        else if (block.type == GPM_BLOCK_FRAME)
            read_frame(&reader);
        else if (block.type == GPM_BLOCK_INSTANCE)
            read_instance(&reader, block.size);
        else if (block.type < GPM_TABLE_COUNT)
            read_rows(&reader, block.type, block.size);
        else
            gpm_fail("the merge sent a block of unknown type");
    }
    advance_to_rank(&reader, consumers->names.run.ranks);
    append_unknown_ranks(&reader, consumers->names.run.ranks);
}
