#include "src/record/time_bins.h"

#include "src/base/float_env.h"
#include "src/format/limits.h"
#include "src/journal/collector_status.h"

static size_t binned_nodes;

/* NULL while all that the node has counted lies in its open bin. */
static struct gpm_sums *closed_bins_of(const struct gpm_node *node)
{
    return node->bins ? ((struct gpm_node_bins *)gpm_journal_at(node->bins))->cumulative : NULL;
}

static bool create_closed_bins(struct gpm_node *node)
{
    const struct gpm_record head = {0};
    if (GPM_ADD(binned_nodes, 1) <= GPM_MAX_BINNED_NODES)
        node->bins = gpm_journal_append(GPM_RECORD_NODE_BINS, &head, sizeof head, NULL,
                                        sizeof(struct gpm_node_bins) - sizeof head);
    if (node->bins)
        return true;
    gpm_status_drop(&gpm_recorder_status, 1,
                    "too many call paths for each to have a history over time");
    node->is_unbinned = true;
    node->bin_end = UINT64_MAX;
    return false;
}

static void widen_bins(struct gpm_node *node, unsigned shift)
{
    struct gpm_sums *cumulative = closed_bins_of(node);
    for (; node->bin_shift < shift; node->bin_shift++) {
        for (size_t bin = 0; cumulative && bin < node->bin / 2; bin++)
            cumulative[bin] = cumulative[2 * bin + 1];
        node->bin /= 2;
    }
}

static void add_to_closed_bins(const struct gpm_node *node, int64_t start, int64_t end,
                               struct gpm_sums amount)
{
    for (int64_t bin = start >> node->bin_shift; bin < node->bin; bin++) {
        struct gpm_sums *cumulative = &closed_bins_of(node)[bin];
        int64_t edge = (bin + 1) << node->bin_shift;
        if (edge > end) {
            cumulative->count += amount.count;
            cumulative->timed += amount.timed;
            cumulative->total += amount.total;
        } else {
            double share = (double)(edge - start) / (double)(end - start);
            cumulative->total += (int64_t)(share * (double)amount.total);
        }
    }
}

void gpm_bins_add(struct gpm_node *node, int64_t start, int64_t end, struct gpm_sums amount)
{
    if (node->is_unbinned)
        return;
    bool is_first = !node->bin_shift;
    widen_bins(node, gpm_bin_shift(end));
    int64_t first = start >> node->bin_shift, last = end >> node->bin_shift;
    if (is_first)
        node->bin = (uint8_t)first;
    if (!node->bins && (first != node->bin || last != node->bin) && !create_closed_bins(node))
        return;
    for (; node->bin < last; GPM_STORE(node->bin, node->bin + 1))
        closed_bins_of(node)[node->bin] = gpm_node_sums(node);
    add_to_closed_bins(node, start, end, amount);
}

void gpm_bins_add_ticks(struct gpm_node *node, uint64_t end, int64_t time, bool is_timed)
{
    GPM_PRESERVE_FLOAT_ENV;
    int64_t end_ns = gpm_bins_axis_ns(end), start_ns = gpm_bins_axis_ns(end - (uint64_t)time);
    gpm_bins_add(node, GPM_MIN(start_ns, end_ns), end_ns,
                 (struct gpm_sums){.count = 1, .timed = is_timed, .total = time});
    if (node->is_unbinned)
        return;
    int64_t ns_left = (((int64_t)node->bin + 1) << node->bin_shift) - end_ns;
    node->bin_end = end + (uint64_t)((double)ns_left / gpm_tick_ns(gpm_journal_header()));
}
