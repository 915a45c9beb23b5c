#include "src/device/idle_rows.h"

#include "src/base/hash_map.h"
#include "src/format/limits.h"
#include "src/journal/journal.h"
#include "src/journal/shared_rows.h"
#include "src/record/recent_samples.h"

/* By cause + 1 and node. */
static struct gpm_map provisional = GPM_MAP_OF(struct gpm_gpu_idle_row);

/* A ring in order of time. Those from `first_provisional` on are not final. */
static struct host_gap {
    struct gpm_tick_window time;
    gpm_ref root;
    bool is_estimate;
} host_gaps[GPM_MAX_HOST_GAPS];
static uint64_t oldest_gap, first_provisional, gap_count;

static struct host_gap *gap_at(uint64_t number)
{
    return &host_gaps[number % GPM_COUNT(host_gaps)];
}

void gpm_idle_charge(enum gpm_delay cause, gpm_ref node, uint64_t ticks, bool is_estimate)
{
    struct gpm_gpu_idle_row *row = ticks ? gpm_map_put(&provisional, cause + 1, node) : NULL;
    if (!row)
        return;
    row->cause = cause;
    row->node = node;
    row->count++;
    row->time_ns += (int64_t)ticks;
    row->estimated_ns += is_estimate ? (int64_t)ticks : 0;
}

void gpm_idle_charge_host(gpm_ref root, gpm_ref node, struct gpm_tick_window time, bool is_estimate)
{
    gpm_idle_charge(GPM_DELAY_WORK, node, time.end - time.start, is_estimate);
    oldest_gap += gap_count - oldest_gap == GPM_COUNT(host_gaps);
    *gap_at(gap_count++) = (struct host_gap){time, root, is_estimate};
}

static void add_to_row(struct gpm_gpu_idle_row charge)
{
    struct gpm_gpu_idle_row *row =
        gpm_row_shared(GPM_TABLE_gpu_idle, &GPM_ROW(gpu_idle, .cause = charge.cause,
                                                    .node = charge.node, .frame = charge.frame));
    if (!row)
        return;
    row->count += charge.count;
    row->time_ns += charge.time_ns;
    row->estimated_ns += charge.estimated_ns;
}

void gpm_idle_commit(bool as_startup)
{
    size_t cursor = 0;
    for (struct gpm_gpu_idle_row *charge; (charge = gpm_map_next(&provisional, &cursor));) {
        if (as_startup) {
            charge->cause = GPM_DELAY_STARTUP;
            charge->node = 0;
        }
        add_to_row(*charge);
    }
    gpm_map_clear(&provisional);
    if (as_startup)
        gap_count = GPM_MAX(first_provisional, oldest_gap);
    first_provisional = gap_count;
}

static const struct host_gap *gap_around(uint64_t ticks)
{
    uint64_t low = oldest_gap, high = gap_count;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (gap_at(middle)->time.end <= ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low < gap_count && gap_at(low)->time.start <= ticks ? gap_at(low) : NULL;
}

/* A thread that sleeps is not the cause if the main thread, which gives it work, is busy. */
static bool is_to_blame(const struct gpm_recent_sample *sample, const struct host_gap *gap)
{
    const bool is_launcher = gap->root ? sample->root == gap->root : sample->key.is_main_thread;
    return sample->key.activity == GPM_IDLE ? is_launcher && sample->key.is_main_thread
                                            : is_launcher || sample->key.is_main_thread;
}

static void join_sample(const struct gpm_recent_sample *sample)
{
    static const enum gpm_delay causes[GPM_ACTIVITY_COUNT] = {
        [GPM_COMPUTING] = GPM_DELAY_WORK,        [GPM_COMMUNICATING] = GPM_DELAY_MPI,
        [GPM_AWAITING_DEVICE] = GPM_DELAY_WORK,  [GPM_DOING_IO] = GPM_DELAY_IO,
        [GPM_AWAITING_THREADS] = GPM_DELAY_WORK, [GPM_IDLE] = GPM_DELAY_IDLE,
        [GPM_PROFILING] = GPM_DELAY_TOOL};
    const struct host_gap *gap = gap_around(sample->ticks);
    if (!gap || !sample->key.frame || !is_to_blame(sample, gap))
        return;
    const struct gpm_node *node = sample->key.node ? gpm_journal_at(sample->key.node) : NULL;
    if (node && (node->tag & GPM_TAG_KIND) == GPM_CUDA_API) /* it has been charged already */
        return;
    const int64_t ticks = (int64_t)((double)sample->time_ns / gpm_tick_ns(gpm_journal_header()));
    add_to_row(GPM_ROW(gpu_idle, .cause = causes[sample->key.activity], .node = sample->key.node,
                       .frame = sample->key.frame, .count = 1, .time_ns = ticks,
                       .estimated_ns = gap->is_estimate ? ticks : 0));
}

void gpm_idle_join_samples(uint64_t before_ticks)
{
    gpm_recent_samples_take(before_ticks, join_sample);
}
