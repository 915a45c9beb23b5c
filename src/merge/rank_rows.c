#include "src/merge/rank_rows.h"

#include "src/format/writer_protocol.h"
#include "src/merge/timing_rows.h"

#include <stdlib.h>
#include <string.h>

struct rank_tables {
    const struct gpm_journal_reader *reader;
    const struct gpm_dictionary *dictionary;
    const struct gpm_bins *bins;
    struct gpm_rank_bins rank_bins;
    struct gpm_reader_features features;
    struct gpm_array tables[GPM_TABLE_COUNT];
    bool failed;
};

/* Offsets become row numbers, and ticks nanoseconds. An inline text stays an offset until it is
 * written. */
static int64_t to_file_value(const struct rank_tables *rank, const struct gpm_column *column,
                             int64_t value)
{
    const struct gpm_journal_reader *reader = rank->reader;
    switch (column->type) {
    case GPM_TYPE_TEXT:
        return gpm_reader_value(reader, rank->dictionary, value, GPM_RECORD_TEXT);
    case GPM_TYPE_INLINE_TEXT:
        return gpm_reader_entry(reader, value, GPM_RECORD_TEXT) ? value : GPM_UNKNOWN;
    case GPM_TYPE_NODE:
        return gpm_reader_value(reader, rank->dictionary, value, GPM_RECORD_NODE);
    case GPM_TYPE_SITE:
        return gpm_reader_value(reader, rank->dictionary, value, GPM_RECORD_SITE);
    case GPM_TYPE_TICKS:
        return gpm_reader_ns(reader, value);
    default:
        return value;
    }
}

/* The features that were provided for all the time that a row covers. */
static unsigned features_for(const struct rank_tables *rank, enum gpm_table table,
                             const int64_t *row)
{
    if (!(gpm_tables[table].flags & GPM_BINNED))
        return rank->features.whole;
    int64_t bin = row[gpm_schema_key_width(table) - 1];
    int64_t end_ns = ((bin + 1) << rank->bins->shift) - rank->reader->header.start_ns;
    return rank->features.whole |
           (end_ns <= rank->features.stopped_ns ? rank->features.stopped : 0);
}

/* Takes a row as the journal holds it. */
static void add(struct rank_tables *rank, enum gpm_table table, const void *values)
{
    const struct gpm_table_schema *schema = &gpm_tables[table];
    int64_t *row = gpm_array_add(&rank->tables[table], 1);
    rank->failed |= !row;
    if (!row)
        return;
    memcpy(row, values, schema->width * sizeof *row);
    unsigned features = features_for(rank, table, row);
    for (size_t i = 0; i < schema->width; i++) {
        const struct gpm_column *column = &schema->columns[i];
        row[i] = column->needs & ~features ? GPM_UNKNOWN : to_file_value(rank, column, row[i]);
    }
}

static int64_t wall_ticks(const struct gpm_journal_reader *reader)
{
    return (int64_t)(reader->end_ticks - reader->header.start_ticks);
}

/* Whether the space's level is unknown at the end, since its collector had to stop. */
static bool is_cut_short(const struct rank_tables *rank, const struct gpm_memory_space *space)
{
    return space->needs & rank->features.stopped;
}

static void add_unknown_level(struct rank_tables *rank, const struct gpm_memory_space *space)
{
    struct gpm_array *rows = &rank->tables[GPM_TABLE_memory_history];
    add(rank, GPM_TABLE_memory_history, &GPM_ROW(memory_history, .space = space->name));
    if (!rank->failed) /* the time is in nanoseconds already */
        ((struct gpm_memory_history_row *)gpm_array_at(rows, rows->count - 1))->time_ns =
            rank->features.stopped_ns;
}

static void add_space(struct rank_tables *rank, const struct gpm_memory_space *space)
{
    add(rank, GPM_TABLE_memory_peaks,
        &GPM_ROW(memory_peaks, .space = space->name, .bytes = space->peak_bytes,
                 .time_ns = (int64_t)space->peak_ticks, .node = space->peak_node));
    /* A bin gets a row where the level changes. After the last bin, the current level holds. */
    struct gpm_memory_history_row point = GPM_ROW(memory_history, .space = space->name);
    int64_t wall = wall_ticks(rank->reader), last = space->last_bin;
    int64_t known_ns = is_cut_short(rank, space) ? rank->features.stopped_ns : INT64_MAX;
    for (int64_t bin = 0; bin <= last + 1; bin++) {
        int64_t level = bin <= last ? space->usage[bin] : space->bytes;
        point.time_ns = bin << space->shift;
        if (bin > last && point.time_ns >= wall)
            break;
        if (gpm_reader_ns(rank->reader, point.time_ns) >= known_ns)
            break;
        if (level != point.bytes) {
            point.bytes = level;
            add(rank, GPM_TABLE_memory_history, &point);
        }
    }
    if (is_cut_short(rank, space))
        add_unknown_level(rank, space);
}

static void add_group(struct rank_tables *rank, const struct gpm_allocation_group *group)
{
    if (!gpm_reader_entry(rank->reader, group->space, GPM_RECORD_MEMORY_SPACE))
        return;
    const struct gpm_memory_space *space = (const void *)(rank->reader->bytes + group->space);
    struct gpm_amount at_peak = gpm_group_at_peak(group, space);
    struct gpm_memory_at_peak_row row =
        GPM_ROW(memory_at_peak, .space = space->name, .label = group->label,
                .origin = group->origin, .count = at_peak.count, .bytes = at_peak.bytes);
    add(rank, GPM_TABLE_memory_at_peak, &row);
    row.count = group->alive.count;
    row.bytes = group->alive.bytes;
    if (!is_cut_short(rank, space))
        add(rank, GPM_TABLE_memory_at_end, &row);
}

static void add_binned_rows(struct rank_tables *rank, const struct gpm_binned_rows *binned)
{
    size_t width = gpm_tables[binned->table].width;
    for (int64_t bin = 0, row[GPM_MAX_COLUMNS]; bin < GPM_BINS; bin++) {
        memcpy(row, binned->rows + (size_t)bin * width, width * sizeof *row);
        row[gpm_schema_key_width(binned->table) - 1] =
            gpm_bin_index(rank->bins, rank->reader, bin << binned->shift);
        if (row[GPM_BIN_IN_USE])
            add(rank, binned->table, row);
    }
}

static void add_record(struct rank_tables *rank, const struct gpm_record *record)
{
    const struct gpm_row *row = (const void *)record;
    if (record->type == GPM_RECORD_ROW && gpm_tables[row->table].flags & GPM_FROM_ROWS)
        add(rank, row->table, row->values);
    else if (record->type == GPM_RECORD_MEMORY_SPACE)
        add_space(rank, (const void *)record);
    else if (record->type == GPM_RECORD_ALLOCATION_GROUP)
        add_group(rank, (const void *)record);
    else if (record->type == GPM_RECORD_BINNED_ROWS)
        add_binned_rows(rank, (const void *)record);
}

static void complete_rank_row(struct rank_tables *rank, const int64_t mpi_ns[GPM_MPI_SHARE_COUNT])
{
    struct gpm_array *rows = &rank->tables[GPM_TABLE_ranks];
    if (!rows->count)
        return;
    struct gpm_ranks_row *row = gpm_array_at(rows, 0);
    row->wall_ns = gpm_reader_ns(rank->reader, wall_ticks(rank->reader));
    if (row->mpi_ns != GPM_UNKNOWN) {
        row->mpi_ns = mpi_ns[GPM_MPI_MAIN];
        row->mpi_other_ns = mpi_ns[GPM_MPI_OTHER];
    }
    row->start_ns = rank->reader->header.start_ns +
                    (gpm_bins_delay(rank->bins, rank->reader) << rank->bins->shift);
    row->overhead_estimate_ns = rank->reader->header.cost_ns;
}

static void add_rank_bins(struct rank_tables *rank)
{
    const struct gpm_array *ranks = &rank->tables[GPM_TABLE_ranks];
    const bool has_io_counts =
        ranks->count && ((const struct gpm_ranks_row *)ranks->items)->read_bytes >= 0;
    for (int64_t bin = 0; bin <= gpm_bin_index(rank->bins, rank->reader, INT64_MAX); bin++) {
        struct gpm_rank_bins_row row = gpm_rank_bins_row(&rank->rank_bins, bin);
        if (!has_io_counts)
            row.read_bytes = row.written_bytes = row.read_calls = row.write_calls = GPM_UNKNOWN;
        add(rank, GPM_TABLE_rank_bins, &row);
    }
}

/* What the merge itself has to say of the rank. */
static void add_caveats(struct rank_tables *rank)
{
    const struct gpm_journal_reader *reader = rank->reader;
    if (reader->warning_item >= 0) {
        struct gpm_warnings_row *row = gpm_array_add(&rank->tables[GPM_TABLE_warnings], 1);
        rank->failed |= !row;
        if (row)
            row->text = gpm_dictionary_value(rank->dictionary, reader->warning_item);
    }
    const struct gpm_array *collectors = &rank->tables[GPM_TABLE_collectors];
    if (reader->loss_item >= 0 && collectors->count) {
        struct gpm_collectors_row *recorder = collectors->items; /* it registers first */
        recorder->state = GPM_PARTIAL;
        recorder->reason = gpm_dictionary_value(rank->dictionary, reader->loss_item);
    }
}

static bool has_only_zero_sums(const struct gpm_table_schema *schema, const int64_t *row)
{
    for (size_t i = 0; i < schema->width; i++)
        if (schema->columns[i].combine == GPM_COMBINE_SUM && row[i])
            return false;
    return true;
}

static void take_means(const struct gpm_table_schema *schema, int64_t *row)
{
    int64_t weight = 0;
    for (size_t i = 0; i < schema->width; i++)
        if (schema->columns[i].combine == GPM_COMBINE_WEIGHT)
            weight = row[i];
    for (size_t i = 0; i < schema->width && weight > 0; i++)
        if (schema->columns[i].combine == GPM_COMBINE_MEAN && row[i] > 0)
            row[i] = (row[i] + weight / 2) / weight;
}

/* Fills in the rank, sorts by key, combines rows with equal keys, and turns sums into means. */
static void finish_table(struct rank_tables *rank, enum gpm_table table)
{
    const struct gpm_table_schema *schema = &gpm_tables[table];
    struct gpm_array *rows = &rank->tables[table];
    size_t key_width = gpm_schema_key_width(table), kept = 0;
    if (!rows->count)
        return;
    for (size_t i = 0; i < rows->count; i++)
        *(int64_t *)gpm_array_at(rows, i) = rank->reader->header.rank;
    if (table != GPM_TABLE_timings) /* it comes sorted, and qsort_r would copy it */
        qsort_r(rows->items, rows->count, rows->item_size, gpm_schema_compare_keys, &key_width);
    for (size_t i = 0; i < rows->count; i++) {
        const int64_t *row = gpm_array_at(rows, i);
        if (schema->flags & GPM_SPARSE && has_only_zero_sums(schema, row))
            continue;
        if (kept && gpm_schema_compare_keys(gpm_array_at(rows, kept - 1), row, &key_width) == 0)
            gpm_schema_combine(table, gpm_array_at(rows, kept - 1), row);
        else
            memmove(gpm_array_at(rows, kept++), row, rows->item_size);
    }
    for (size_t i = 0; i < kept; i++)
        take_means(schema, gpm_array_at(rows, i));
    rows->count = kept;
}

static void write_table(struct rank_tables *rank, enum gpm_table table, struct gpm_byte_sink *sink)
{
    const struct gpm_array *rows = &rank->tables[table];
    size_t column = gpm_inline_text_column(table);
    if (!column) {
        gpm_block_write(sink, table, rows->items, rows->count * rows->item_size);
        return;
    }
    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        int64_t ref = ((int64_t *)gpm_array_at(rows, first))[column];
        for (; end < rows->count && ((int64_t *)gpm_array_at(rows, end))[column] == ref; end++)
            ((int64_t *)gpm_array_at(rows, end))[column] = GPM_MIN(ref, 0);
        if (ref != GPM_UNKNOWN) {
            const struct gpm_text *text = (const void *)(rank->reader->bytes + ref);
            gpm_block_write(sink, GPM_BLOCK_INLINE_TEXT, text->bytes, strlen(text->bytes));
        }
        gpm_block_write(sink, table, gpm_array_at(rows, first), (end - first) * rows->item_size);
    }
}

bool gpm_write_rank_rows(const struct gpm_journal_reader *reader,
                         const struct gpm_dictionary *dictionary, const struct gpm_bins *bins,
                         struct gpm_byte_sink *sink)
{
    struct rank_tables rank = {.reader = reader,
                               .dictionary = dictionary,
                               .bins = bins,
                               .features = gpm_reader_features(reader)};
    for (size_t table = 0; table < GPM_TABLE_COUNT; table++)
        rank.tables[table].item_size = gpm_tables[table].width * sizeof(int64_t);

    int64_t mpi_ns[GPM_MPI_SHARE_COUNT];
    rank.failed =
        !gpm_timings_collect(reader, dictionary, bins, rank.tables, mpi_ns, &rank.rank_bins);
    for (const struct gpm_record *record = NULL; (record = gpm_reader_next(reader, record));)
        add_record(&rank, record);
    complete_rank_row(&rank, mpi_ns);
    add_rank_bins(&rank);
    add_caveats(&rank);

    /* All the work comes before the first write, which may wait for this rank's turn. */
    for (enum gpm_table table = 0; table < GPM_TABLE_COUNT; table++)
        finish_table(&rank, table);

    for (enum gpm_table table = 0; table < GPM_TABLE_COUNT; table++) {
        if (!rank.failed && rank.tables[table].count)
            write_table(&rank, table, sink);
        gpm_array_clear(&rank.tables[table]);
    }
    return !rank.failed;
}
