#include "src/merge/reduce_bins.h"

static int64_t end_of(const struct gpm_journal_reader *reader)
{
    return gpm_axis_ns(&reader->header, reader->end_ticks);
}

void gpm_bins_define(struct gpm_bins *bins, const struct gpm_journal_reader *readers, size_t count,
                     struct gpm_dictionary *dictionary)
{
    int64_t end = 0;
    for (size_t i = 0; i < count; i++)
        end = GPM_MAX(end, readers[i].delay_ns + end_of(&readers[i]));
    *bins =
        (struct gpm_bins){.end_item = gpm_dictionary_add(
                              dictionary, (struct gpm_item){.type = GPM_ITEM_END, .value = -end})};
}

void gpm_bins_fix_width(struct gpm_bins *bins, const struct gpm_dictionary *dictionary)
{
    bins->end_ns = -gpm_dictionary_value(dictionary, bins->end_item);
    bins->shift = gpm_bin_shift(bins->end_ns);
}

int64_t gpm_bins_delay(const struct gpm_bins *bins, const struct gpm_journal_reader *reader)
{
    int64_t nearest_ns = reader->delay_ns + (INT64_C(1) << bins->shift) / 2;
    int64_t room_ns = GPM_MAX(bins->end_ns - end_of(reader), 0);
    return GPM_MIN(nearest_ns, room_ns) >> bins->shift;
}

int64_t gpm_bin_index(const struct gpm_bins *bins, const struct gpm_journal_reader *reader,
                      int64_t ns)
{
    return gpm_bins_delay(bins, reader) + (GPM_MIN(ns, end_of(reader)) >> bins->shift);
}

/* What the node had counted before a moment, with the total in nanoseconds. */
static struct gpm_sums sums_before(const struct gpm_journal_reader *reader,
                                   const struct gpm_node *node, int64_t ns)
{
    struct gpm_sums sums = {0};
    int64_t whole_bins = node->bin_shift ? ns >> node->bin_shift : 0;
    if (whole_bins > node->bin)
        sums = gpm_node_sums(node);
    else if (whole_bins && node->bins)
        sums = ((const struct gpm_node_bins *)(reader->bytes + node->bins))
                   ->cumulative[whole_bins - 1];
    if (!gpm_tag_has(node->tag, GPM_ON_GPU))
        sums.total = gpm_reader_ns(reader, sums.total);
    if (node->opened > GPM_OPEN_UNMEASURED)
        sums.total += GPM_MAX(ns - gpm_axis_ns(&reader->header, node->opened), 0);
    return sums;
}

static bool has_bins(const struct gpm_journal_reader *reader, const struct gpm_node *node)
{
    return !node->is_unbinned && node->bin < GPM_BINS && node->bin_shift <= GPM_LAST_BIN_SHIFT &&
           (!node->bins || gpm_reader_entry(reader, node->bins, GPM_RECORD_NODE_BINS));
}

static void add_sums(struct gpm_sums *into, struct gpm_sums sums)
{
    into->count += sums.count;
    into->timed += sums.timed;
    into->total += sums.total;
}

/* A process can be killed between the stores of one event, so cumulative sums may decrease or
 * exceed the total. Returns the increase. */
static int64_t advance_clamped(int64_t *reached, int64_t next, int64_t limit)
{
    int64_t step = GPM_MAX(GPM_MIN(next, limit) - *reached, 0);
    *reached += step;
    return step;
}

void gpm_bins_add_node(const struct gpm_bins *bins, const struct gpm_journal_reader *reader,
                       const struct gpm_node *node, struct gpm_sums sums, enum gpm_mpi_share share,
                       struct gpm_sums by_bin[GPM_BIN_SLOTS], struct gpm_rank_bins *rank)
{
    bool is_gpu = gpm_tag_has(node->tag, GPM_ON_GPU);
    if (!has_bins(reader, node)) {
        add_sums(&by_bin[0], sums);
        if (rank) {
            rank->lacks_mpi[share] = true;
            rank->lacks_gpu_work |= is_gpu;
        }
        return;
    }
    struct gpm_sums reached = {0}, part;
    int64_t last = gpm_bin_index(bins, reader, INT64_MAX);
    int64_t delay = gpm_bins_delay(bins, reader);
    for (int64_t bin = delay; bin <= last; bin++) {
        if (bin < last) {
            struct gpm_sums next = sums_before(reader, node, (bin - delay + 1) << bins->shift);
            part.count = advance_clamped(&reached.count, next.count,
                                         is_gpu ? gpm_node_sums(node).count : sums.count);
            part.timed = advance_clamped(&reached.timed, next.timed, sums.timed);
            part.total = advance_clamped(&reached.total, next.total, sums.total);
        } else {
            part = (struct gpm_sums){sums.count - reached.count, sums.timed - reached.timed,
                                     sums.total - reached.total};
        }
        add_sums(&by_bin[1 + bin], part);
        if (rank) {
            rank->mpi_ns[share][bin] += share == GPM_MPI_NONE ? 0 : part.total;
            rank->gpu_work_ns[bin] += is_gpu ? part.total : 0;
        }
    }
}

static int64_t mpi_ns_in(const struct gpm_rank_bins *rank, enum gpm_mpi_share share, int64_t bin)
{
    return rank->lacks_mpi[share] ? GPM_UNKNOWN : rank->mpi_ns[share][bin];
}

struct gpm_rank_bins_row gpm_rank_bins_row(const struct gpm_rank_bins *rank, int64_t bin)
{
    return GPM_ROW(rank_bins, .bin = bin, .mpi_ns = mpi_ns_in(rank, GPM_MPI_MAIN, bin),
                   .mpi_other_ns = mpi_ns_in(rank, GPM_MPI_OTHER, bin),
                   .gpu_work_ns = rank->lacks_gpu_work ? GPM_UNKNOWN : rank->gpu_work_ns[bin]);
}

struct gpm_bin_cell gpm_bin_cell_of_rank(struct gpm_sums sums, int64_t rank)
{
    return (struct gpm_bin_cell){.ranks = sums.count > 0 || sums.total > 0,
                                 .count = sums.count,
                                 .timed = sums.timed,
                                 .total_ns = sums.total,
                                 .max_ns = sums.total,
                                 .max_rank = rank};
}

/* Ranks come in order, so a tie goes to the lowest rank. */
void gpm_bin_cell_add(struct gpm_bin_cell *into, struct gpm_bin_cell other)
{
    if (!other.ranks)
        return;
    if (!into->ranks || other.max_ns > into->max_ns) {
        into->max_ns = other.max_ns;
        into->max_rank = other.max_rank;
    }
    into->ranks += other.ranks;
    into->count += other.count;
    into->timed += other.timed;
    /* Days on a million ranks overflow the column. */
    if (into->total_ns < 0 || other.total_ns < 0 ||
        __builtin_add_overflow(into->total_ns, other.total_ns, &into->total_ns))
        into->total_ns = GPM_UNKNOWN;
}

void gpm_bins_publish_node(int64_t node, const struct gpm_bin_cell cells[GPM_BIN_SLOTS],
                           struct gpm_byte_sink *sink)
{
    for (int64_t bin = -1; bin < GPM_BINS; bin++) {
        const struct gpm_bin_cell *cell = &cells[1 + bin];
        if (!cell->ranks)
            continue;
        struct gpm_node_bins_row row =
            GPM_FILE_ROW(node_bins, .node = node, .bin = bin, .ranks = cell->ranks,
                         .count = cell->count, .timed = cell->timed, .total_ns = cell->total_ns,
                         .mean_ns = cell->total_ns < 0 ? GPM_UNKNOWN : cell->total_ns / cell->ranks,
                         .max_ns = cell->max_ns, .max_rank = cell->max_rank);
        if (!row.timed && !row.total_ns)
            row.mean_ns = row.max_ns = row.max_rank = GPM_UNKNOWN;
        gpm_block_write(sink, GPM_TABLE_node_bins, &row, sizeof row);
    }
}

void gpm_bins_publish(const struct gpm_bins *bins, struct gpm_byte_sink *sink)
{
    for (int64_t bin = 0; bin <= bins->end_ns >> bins->shift; bin++) {
        struct gpm_bins_row row =
            GPM_FILE_ROW(bins, .bin = bin, .start_ns = bin << bins->shift,
                         .end_ns = GPM_MIN((bin + 1) << bins->shift, bins->end_ns));
        gpm_block_write(sink, GPM_TABLE_bins, &row, sizeof row);
    }
}
