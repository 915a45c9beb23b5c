#include "src/merge/timing_rows.h"

#include "src/base/square_root.h"
#include "src/format/launch_estimate.h"

#include <string.h>

/* Over a node's classes of launches. */
struct sampled_sum {
    int64_t launches, stretches;
    double untimed_ns, variance, bias_ns;
    int64_t unknown; /* launches of the classes that have no timed one */
    bool lacks_error;
};

/* Of the untimed polls, in nanoseconds. */
struct poll_sum {
    bool is_estimated;
    int64_t samples, time;
    double variance, doubt;
};

struct node_sum {
    struct gpm_timings_row row;
    double squares;
    struct sampled_sum sampled;
    struct poll_sum polls;
    struct gpm_sums by_bin[GPM_BIN_SLOTS];
};

struct rank_totals {
    const struct gpm_journal_reader *reader;
    const struct gpm_dictionary *dictionary;
    const struct gpm_bins *bins;
    struct gpm_rank_bins *rank_bins; /* may be NULL */
    int64_t mpi_ns[GPM_MPI_SHARE_COUNT];
    bool failed;
};

/* What is still open at the end of the profile is timed up to there. */
static bool close_if_open(struct gpm_node *node, uint64_t end)
{
    if (node->opened <= GPM_OPEN_UNMEASURED)
        return false;
    if (node->ended > node->opened) { /* on another thread, and its own has not noticed */
        gpm_node_add_time(node, (int64_t)(node->ended - node->opened));
        return false;
    }
    if (end >= node->opened)
        gpm_node_add_time(node, (int64_t)(end - node->opened));
    else
        node->untimed++;
    return true;
}

static int64_t add_known(int64_t sum, int64_t value)
{
    return GPM_MAX(sum, 0) + value;
}

static enum gpm_mpi_share mpi_share_of(uint32_t tag, const struct gpm_record_entry *entry)
{
    if ((tag & GPM_TAG_KIND) != GPM_MPI || entry->inside_mpi)
        return GPM_MPI_NONE;
    return entry->on_main_thread ? GPM_MPI_MAIN : GPM_MPI_OTHER;
}

/* The estimate is part of the rank's time in MPI, but not of the node's measured times. */
static void add_poll_estimate(struct rank_totals *totals, struct node_sum *sum,
                              const struct gpm_poll_estimate *live)
{
    const struct gpm_journal_reader *reader = totals->reader;
    const struct gpm_poll_estimate estimate = *live;
    const struct gpm_node *sums = &estimate.sums;
    const int64_t ns = gpm_reader_ns(reader, sums->total);
    const double tick_ns = reader->header.ns_per_tick;
    sum->polls.is_estimated = true;
    sum->polls.samples += sums->timed;
    sum->polls.time += ns;
    sum->polls.variance +=
        ((double)sums->squares_high * 0x1p64 + (double)sums->squares_low) * tick_ns * tick_ns;
    sum->polls.doubt += (double)estimate.doubt * tick_ns;

    const enum gpm_mpi_share share =
        mpi_share_of(sums->tag, gpm_reader_entry(reader, sums->parent, GPM_RECORD_NODE));
    struct gpm_sums unused[GPM_BIN_SLOTS] = {0};
    if (share != GPM_MPI_NONE)
        totals->mpi_ns[share] += ns;
    gpm_bins_add_node(totals->bins, reader, sums, (struct gpm_sums){.total = ns}, share, unused,
                      totals->rank_bins);
}

static void add_node(struct rank_totals *totals, struct node_sum *sum, const struct gpm_node *live)
{
    const struct gpm_journal_reader *reader = totals->reader;
    int64_t ref = gpm_reader_ref(reader, live);
    const struct gpm_node snapshot = *live;
    struct gpm_node node = snapshot;
    struct gpm_timings_row *row = &sum->row;
    row->open += close_if_open(&node, reader->end_ticks);
    double squares = (double)node.squares_high * 0x1p64 + (double)node.squares_low;
    if (!gpm_tag_has(node.tag, GPM_ON_GPU)) {
        node.total = gpm_reader_ns(reader, node.total);
        node.min = gpm_reader_ns(reader, node.min);
        node.max = gpm_reader_ns(reader, node.max);
        squares *= reader->header.ns_per_tick * reader->header.ns_per_tick;
    }
    row->count += node.timed + node.untimed;
    row->timed += node.timed;
    row->total_ns += node.total;
    row->min_ns = GPM_MIN(row->min_ns, node.min);
    row->max_ns = GPM_MAX(row->max_ns, node.max);
    row->bytes += node.bytes;
    row->bytes_received += gpm_tag_has(node.tag, GPM_ON_GPU) ? 0 : node.bytes_received;
    if (node.tag == GPM_KOKKOS_COPY || (node.tag & (GPM_TAG_KIND | GPM_TAG_BLOCKS)) == GPM_MPI)
        row->bounded += node.bounded;
    sum->squares += squares;
    if (node.tag & GPM_TAG_BARRIERED)
        row->wait_ns = add_known(row->wait_ns, gpm_reader_ns(reader, node.wait));

    const struct gpm_record_entry *entry = gpm_reader_entry(reader, ref, GPM_RECORD_NODE);
    if (node.parent && node.tag != GPM_INFERRED && !gpm_tag_has(node.tag, GPM_ON_GPU))
        row->main_ns = add_known(row->main_ns, entry->on_main_thread ? node.total : 0);
    const enum gpm_mpi_share share = mpi_share_of(node.tag, entry);
    if (share != GPM_MPI_NONE)
        totals->mpi_ns[share] += node.total;
    gpm_bins_add_node(totals->bins, reader, &snapshot,
                      (struct gpm_sums){node.timed + node.untimed, node.timed, node.total}, share,
                      sum->by_bin, totals->rank_bins);
}

/* Where a sender is always late, even the fastest call has waited. So a message is never taken to
 * need more than on a slow network: 100 us, and 100 MB/s for the top of its size class.
 * A collective is allowed one such message for each of its ranks. */
static int64_t transfer_ns(const struct gpm_message_sizes_row *sizes, int64_t fastest)
{
    double bytes = 2 * (double)GPM_MAX(sizes->size_class, 0);
    double slowest = (100e3 + 10 * bytes) * (double)GPM_MAX(sizes->group_size, 1);
    return (double)fastest < slowest ? fastest : (int64_t)slowest;
}

/* Whatever a call took beyond the fastest of its kind and size, on any rank, counts as waiting. */
static void add_wait_estimate(const struct rank_totals *totals, struct node_sum *sum,
                              const struct gpm_row *record)
{
    const struct gpm_journal_reader *reader = totals->reader;
    const struct gpm_message_sizes_row *sizes = (const void *)record->values;
    int64_t fastest = gpm_reader_value(reader, totals->dictionary, gpm_reader_ref(reader, record),
                                       GPM_RECORD_ROW);
    if (fastest < 0)
        return;
    int64_t wait =
        gpm_reader_ns(reader, sizes->total_ns) - sizes->count * transfer_ns(sizes, fastest);
    sum->row.wait_estimate_ns = add_known(sum->row.wait_estimate_ns, GPM_MAX(wait, 0));
}

static void add_launch_sample(struct sampled_sum *sum, const struct gpm_launch_sample *live)
{
    const struct gpm_launch_sample sample = *live;
    struct gpm_estimate estimate = gpm_launch_sample_estimate(&sample);
    sum->launches += sample.launches;
    sum->stretches += sample.stretches;
    sum->lacks_error |= !(estimate.variance >= 0);
    if (estimate.ns < 0) {
        sum->unknown += sample.launches;
        return;
    }
    sum->untimed_ns += estimate.ns - sample.measured_ns;
    sum->variance += GPM_MAX(estimate.variance, 0);
    sum->bias_ns += estimate.bias_ns;
}

static void add_records(struct rank_totals *totals, struct node_sum *sum,
                        const struct gpm_node_record *records, size_t count)
{
    *sum = (struct node_sum){
        .row = GPM_FILE_ROW(timings, .rank = totals->reader->header.rank, .node = records->node,
                            .min_ns = INT64_MAX, .wait_ns = GPM_UNKNOWN,
                            .wait_estimate_ns = GPM_UNKNOWN, .main_ns = GPM_UNKNOWN)};
    for (size_t i = 0; i < count; i++) {
        const struct gpm_record *record = (const void *)(totals->reader->bytes + records[i].ref);
        if (record->type == GPM_RECORD_NODE) {
            add_node(totals, sum, (const void *)record);
        } else if (record->type == GPM_RECORD_POLL_ESTIMATE) {
            add_poll_estimate(totals, sum, (const void *)record);
        } else if (record->type == GPM_RECORD_ROW) {
            add_wait_estimate(totals, sum, (const void *)record);
        } else {
            add_launch_sample(&sum->sampled, (const void *)record);
        }
    }
}

static int64_t square_root(double square)
{
    return (int64_t)(gpm_square_root(square) + 0.5);
}

static struct gpm_timings_row finish_row(const struct node_sum *sum)
{
    struct gpm_timings_row row = sum->row;
    if (row.timed > 0) {
        /* A process can be killed between the stores of one event. */
        row.min_ns = GPM_MIN(row.min_ns, row.max_ns);
        double mean = (double)row.total_ns / (double)row.timed;
        row.stddev_ns = row.min_ns < row.max_ns
                            ? square_root(sum->squares / (double)row.timed - mean * mean)
                            : 0;
    } else {
        row.min_ns = row.max_ns = row.stddev_ns = GPM_UNKNOWN;
    }
    row.wait_estimate_ns = GPM_MIN(row.wait_estimate_ns, row.total_ns);
    return row;
}

static struct gpm_estimates_row estimate_for(const struct node_sum *sum)
{
    const struct sampled_sum *sampled = &sum->sampled;
    double ns = sampled->untimed_ns +
                (double)sampled->unknown * (double)sum->row.total_ns / (double)sum->row.timed;
    bool is_valid = ns >= 0 && ns < 0x1p62;
    int64_t untimed_ns = is_valid ? (int64_t)(ns + 0.5) : GPM_UNKNOWN;
    double bias_squared = sampled->bias_ns * sampled->bias_ns;
    return GPM_FILE_ROW(estimates, .node = sum->row.node, .stretches = sampled->stretches,
                        .estimate_ns = is_valid ? sum->row.total_ns + untimed_ns : GPM_UNKNOWN,
                        .untimed_ns = untimed_ns,
                        .error_ns = sampled->lacks_error
                                        ? GPM_UNKNOWN
                                        : square_root(sampled->variance + bias_squared),
                        .bias_ns = square_root(bias_squared));
}

static struct gpm_estimates_row estimate_for_polls(const struct node_sum *sum)
{
    enum { LEAST_SAMPLES = 10 };
    const struct poll_sum *polls = &sum->polls;
    return GPM_FILE_ROW(
        estimates, .node = sum->row.node, .stretches = polls->samples,
        .estimate_ns = sum->row.total_ns + polls->time,
        .bias_ns = square_root(polls->doubt * polls->doubt), .untimed_ns = polls->time,
        .error_ns = polls->samples < LEAST_SAMPLES
                        ? GPM_UNKNOWN
                        : square_root(polls->variance + polls->doubt * polls->doubt));
}

static void append(struct rank_totals *totals, struct gpm_array *rows, const void *values)
{
    void *row = gpm_array_add(rows, 1);
    if (row)
        memcpy(row, values, rows->item_size);
    totals->failed |= !row;
}

struct gpm_timings_row gpm_timings_of_node(const struct gpm_journal_reader *reader,
                                           const struct gpm_dictionary *dictionary,
                                           const struct gpm_bins *bins,
                                           const struct gpm_node_record *records, size_t count,
                                           struct gpm_sums by_bin[GPM_BIN_SLOTS])
{
    struct rank_totals totals = {.reader = reader, .dictionary = dictionary, .bins = bins};
    struct node_sum sum;
    add_records(&totals, &sum, records, count);
    memcpy(by_bin, sum.by_bin, sizeof sum.by_bin);
    return finish_row(&sum);
}

bool gpm_timings_collect(const struct gpm_journal_reader *reader,
                         const struct gpm_dictionary *dictionary, const struct gpm_bins *bins,
                         struct gpm_array tables[GPM_TABLE_COUNT],
                         int64_t mpi_ns[GPM_MPI_SHARE_COUNT], struct gpm_rank_bins *rank_bins)
{
    struct rank_totals totals = {
        .reader = reader, .dictionary = dictionary, .bins = bins, .rank_bins = rank_bins};
    struct gpm_array list;
    totals.failed = !gpm_node_records_list(reader, 1, dictionary, &list);
    for (size_t first = 0, count; first < list.count; first += count) {
        struct node_sum sum;
        count = gpm_node_records_count_same(&list, first);
        add_records(&totals, &sum, gpm_array_at(&list, first), count);
        if (sum.row.count <= 0)
            continue;
        struct gpm_timings_row row = finish_row(&sum);
        append(&totals, &tables[GPM_TABLE_timings], &row);
        if (sum.polls.is_estimated && row.timed < row.count) {
            const struct gpm_estimates_row estimate = estimate_for_polls(&sum);
            append(&totals, &tables[GPM_TABLE_estimates], &estimate);
        }
        if (sum.sampled.launches && row.timed > 0) {
            struct gpm_estimates_row estimate = estimate_for(&sum);
            append(&totals, &tables[GPM_TABLE_estimates], &estimate);
        }
    }
    gpm_array_clear(&list);
    memcpy(mpi_ns, totals.mpi_ns, sizeof totals.mpi_ns);
    return !totals.failed;
}
