#include "writers/waits.h"

#include "writers/fatal.h"
#include "writers/rank_stats.h"

#include <math.h>

/* So many matched instances are a fair sample, whatever part of the node's time they cover. */
enum { ENOUGH_INSTANCES = 8 };

struct node_waits {
    int64_t group_size;
    bool is_measured, can_block;
    struct gpm_rank_stats waiting, total;
    double calls, ended_ns, small_calls;
    struct {
        int64_t count;
        double seen_ns, total_ns, waiting_ns; /* the last two are weighted */
    } instances;
};

void gpm_waits_init(struct gpm_waits *waits, const struct gpm_name_tables *names)
{
    *waits = (struct gpm_waits){.names = names, .nodes = GPM_MAP_OF(struct node_waits)};
}

static struct node_waits *find(const struct gpm_waits *waits, int64_t node)
{
    return gpm_map_find(&waits->nodes, (uint64_t)node + 1, 0);
}

static void add_value(struct gpm_rank_stats *stats, int64_t rank, double ns)
{
    gpm_rank_stats_add(stats, rank, (int64_t)fmin(ns, 0x1p62), 0);
    gpm_rank_stats_flush(stats);
}

void gpm_waits_add_calls(struct gpm_waits *waits, int64_t rank, const struct gpm_rank_calls *calls)
{
    struct node_waits *node = gpm_or_fail(gpm_map_put(&waits->nodes, (uint64_t)calls->node + 1, 0));
    const bool is_alike = !node->total.ranks || node->group_size == calls->group_size;
    node->group_size = is_alike ? calls->group_size : GPM_UNKNOWN;
    node->is_measured |= calls->is_measured;
    node->can_block |= calls->can_block;
    node->calls += calls->calls;
    node->ended_ns += calls->total_ns - calls->open_ns;
    node->small_calls += calls->small_part * calls->calls;
    add_value(&node->waiting, rank, calls->waiting_ns);
    add_value(&node->total, rank, calls->total_ns);
}

void gpm_waits_add_instance(struct gpm_waits *waits, int64_t number, double weight, double total_ns,
                            double waiting_ns)
{
    struct node_waits *node = find(waits, number);
    if (!node)
        return;
    node->instances.count++;
    node->instances.seen_ns += total_ns;
    node->instances.total_ns += weight * total_ns;
    node->instances.waiting_ns += weight * waiting_ns;
}

static enum gpm_method method_of(const struct node_waits *node)
{
    if (node->is_measured)
        return GPM_BY_BARRIER;
    const bool is_covered =
        node->instances.count >= ENOUGH_INSTANCES || node->instances.seen_ns >= node->ended_ns / 2;
    return is_covered && node->instances.total_ns > 0 && node->calls > 0 ? GPM_BY_MATCHING
                                                                         : GPM_BY_ESTIMATE;
}

/* The time of all matched calls, less their waiting. It is a ratio estimator. */
static double moving_data_ns(const struct node_waits *node)
{
    return node->ended_ns * (1 - node->instances.waiting_ns / node->instances.total_ns);
}

double gpm_waits_waiting_ns(const struct gpm_waits *waits, const struct gpm_rank_calls *calls)
{
    const struct node_waits *node = find(waits, calls->node);
    if (method_of(node) != GPM_BY_MATCHING)
        return calls->waiting_ns;
    return fmax(calls->total_ns - moving_data_ns(node) * calls->calls / node->calls, 0);
}

bool gpm_waits_is_one_group(const struct gpm_waits *waits, int64_t number)
{
    const struct node_waits *node = find(waits, number);
    return node->group_size == node->total.ranks && node->group_size > 1;
}

/* The rank that waited least came last, provided that all ranks were in one communicator and each
 * waited for all the others. In a broadcast, say, a rank need not wait for the late one. */
static int64_t late_rank(const struct gpm_waits *waits, int64_t number)
{
    const struct node_waits *node = find(waits, number);
    const bool all_wait_for_all =
        node->is_measured || gpm_names_node(waits->names, number)->operation == GPM_OP_ALL_TO_ALL;
    if (!all_wait_for_all || !gpm_waits_is_one_group(waits, number))
        return GPM_UNKNOWN;
    return method_of(node) == GPM_BY_MATCHING ? node->total.min_rank : node->waiting.min_rank;
}

static struct gpm_waits_row row_of(const struct gpm_waits *waits, int64_t number)
{
    const struct node_waits *node = find(waits, number);
    const double ranks = (double)node->total.ranks, total_ns = (double)node->total.sum / ranks;
    double mean_ns = (double)node->waiting.sum / ranks, max_ns = (double)node->waiting.max;
    if (method_of(node) == GPM_BY_MATCHING) {
        mean_ns = total_ns - moving_data_ns(node) / ranks;
        max_ns = (double)node->total.max - moving_data_ns(node) / ranks;
    }
    const double rest_ns = fmax(total_ns - mean_ns, 0);
    const double latency_ns = node->calls > 0 ? rest_ns * node->small_calls / node->calls : rest_ns;
    return GPM_FILE_ROW(waits, .node = number, .method = method_of(node),
                        .ranks = node->total.ranks, .mean_ns = llround(fmax(mean_ns, 0)),
                        .max_ns = llround(fmax(max_ns, 0)), .late_rank = late_rank(waits, number),
                        .latency_ns = llround(latency_ns),
                        .transfer_ns = llround(fmax(rest_ns - latency_ns, 0)));
}

void gpm_waits_write(const struct gpm_waits *waits, struct gpm_hdf5_file *file)
{
    for (int64_t number = 0; number < (int64_t)waits->names->held[GPM_TABLE_nodes].count;
         number++) {
        const struct node_waits *node = find(waits, number);
        if (node && (node->can_block || node->instances.count)) {
            const struct gpm_waits_row row = row_of(waits, number);
            gpm_hdf5_append(file, GPM_TABLE_waits, &row);
        }
    }
}
