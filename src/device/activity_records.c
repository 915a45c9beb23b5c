#include "src/device/activity_records.h"

#include "src/base/interval_union.h"
#include "src/config/settings.h"
#include "src/device/blocking_calls.h"
#include "src/device/clock_map.h"
#include "src/device/communication_time.h"
#include "src/device/graph_launches.h"
#include "src/device/idle_gaps.h"
#include "src/device/migration_causes.h"
#include "src/device/migrations.h"
#include "src/device/pending_launches.h"
#include "src/device/timed_launches.h"
#include "src/device/trace_budget.h"
#include "src/format/limits.h"
#include "src/journal/rank_row.h"
#include "src/journal/shared_rows.h"
#include "src/record/call_tree.h"
#include "src/record/copies.h"
#include "src/record/timeline.h"
#include "src/runtime/collector.h"

static struct gpm_interval_union active_intervals;
/* A cache of gpm_node_shared. That function's lock shares cache lines with data that launching
 * threads read, so taking it for each record would slow the launches (false sharing). */
static struct gpm_map timing_nodes = GPM_MAP_OF(struct gpm_node *);
static double recorded_ns; /* the sum of those intervals */
static struct device {
    gpm_ref name;
    struct gpm_devices_row row;
    int64_t memory_bytes;
    bool is_used, is_announced;
} devices[GPM_MAX_GPUS];
static uint32_t first_device = UINT32_MAX;
static bool has_untied_work;

/* A device is announced to the collectors once it is both in use and known by name. */
static void announce(struct device *device)
{
    if (!device->is_used || !device->name || device->is_announced)
        return;
    device->is_announced = true;
    gpm_row_new(GPM_TABLE_devices, &device->row);
    GPM_RUN_STEP(gpu_used, device->name);
}

void gpm_activity_use_device(uint32_t device)
{
    if (device >= GPM_COUNT(devices))
        return;
    devices[device].is_used = true;
    announce(&devices[device]);
}

void gpm_activity_add_device(const struct gpm_devices_row *device, const char *description,
                             uint64_t memory_bytes)
{
    if ((size_t)device->device >= GPM_COUNT(devices))
        return;
    struct device *known = &devices[device->device];
    known->row = *device;
    known->row.gpu = gpm_text(description);
    GPM_STORE(known->name, (gpm_ref)known->row.gpu);
    known->memory_bytes = (int64_t)memory_bytes;
    announce(known);
}

gpm_ref gpm_activity_device_name(uint32_t device)
{
    return device < GPM_COUNT(devices) ? GPM_LOAD(devices[device].name) : 0;
}

uint32_t gpm_activity_kernel_tag(const char *name)
{
    return GPM_TAG(GPM_GPU_KERNEL, strstr(name, "nccl") ? GPM_ROLE_COMMUNICATION : GPM_ROLE_WORK,
                   GPM_OP_OTHER);
}

static bool is_of_kind(const struct gpm_gpu_operation *operation, enum gpm_kind kind)
{
    return (operation->tag & GPM_TAG_KIND) == kind;
}

/* A launch is counted in the launching thread's node, which only that thread may change. Device
 * time goes to a shared node with the same call path, and the merge adds the two up. */
static struct gpm_node *timing_node_of(gpm_ref launched_ref,
                                       const struct gpm_gpu_operation *operation)
{
    const struct gpm_node *launched = gpm_journal_at(launched_ref);
    if (!is_of_kind(operation, GPM_GPU_KERNEL))
        return gpm_node_shared(launched->parent, operation->tag, gpm_label(operation->name));
    struct gpm_node **timing_node = gpm_map_put(&timing_nodes, launched_ref, 0);
    if (timing_node && !*timing_node)
        *timing_node = gpm_node_shared(launched->parent, launched->tag, launched->name);
    return timing_node ? *timing_node : NULL;
}

static struct gpm_node *node_for(const struct gpm_gpu_operation *operation,
                                 const struct gpm_pending_launch *launch)
{
    if (launch->is_kernel)
        return timing_node_of(launch->node, operation);
    uint32_t tag = is_of_kind(operation, GPM_GPU_KERNEL) ? gpm_activity_kernel_tag(operation->name)
                                                         : operation->tag;
    return gpm_node_shared(launch->node, tag, gpm_label(operation->name));
}

static void count_launch_shape(const struct gpm_gpu_operation *operation, struct gpm_node *node)
{
    struct gpm_launches_row shape = operation->shape, *row = gpm_journal_at(node->cached_row);
    shape.node = gpm_journal_ref(node);
    if (!node->cached_row || memcmp(row, &shape, offsetof(struct gpm_launches_row, count)) != 0)
        row = gpm_row_shared(GPM_TABLE_launches, &shape);
    if (!row)
        return;
    row->count++;
    node->cached_row = gpm_journal_ref(row);
}

struct gpm_allocation_id gpm_activity_copy_end(struct gpm_allocation_id allocation,
                                               const char *space)
{
    if (!allocation.label)
        allocation.label = gpm_text("");
    if (!allocation.space && space)
        allocation.space = gpm_text(space);
    return allocation;
}

/* Clamped to the present time, which also stands in where the GPU gave no end time. */
static uint64_t end_ticks(const struct gpm_gpu_operation *operation)
{
    uint64_t now = gpm_clock_ticks();
    uint64_t end = operation->end ? gpm_clock_map_ticks(operation->end) : now;
    return GPM_MIN(end, now);
}

static int64_t piece_count(const struct gpm_gpu_operation *operation)
{
    return operation->pieces > 1 ? (int64_t)operation->pieces : 1;
}

static void count_copy(const struct gpm_gpu_operation *operation,
                       const struct gpm_pending_launch *launch, gpm_ref node, int64_t time)
{
    struct gpm_copies_row *row = launch->is_kernel ? NULL : launch->deep_copy;
    if (!row) {
        row = gpm_copies_row(node, gpm_activity_copy_end(launch->from, operation->from_space),
                             gpm_activity_copy_end(launch->to, operation->to_space));
        if (!row)
            return;
        GPM_ADD(row->count, piece_count(operation));
        gpm_copies_add_bytes(row, operation->bytes, end_ticks(operation));
    }
    GPM_ADD(row->total_ns, time);
}

static void add_to_timeline(const struct gpm_gpu_operation *operation,
                            const struct gpm_pending_launch *launch, gpm_ref node)
{
    gpm_timeline_add((struct gpm_event){
        .kind = GPM_EVENT_GPU,
        .node = node,
        .start = gpm_clock_map_ticks(operation->start),
        .end = gpm_clock_map_ticks(operation->end),
        .bytes = is_of_kind(operation, GPM_GPU_KERNEL) ? GPM_UNKNOWN : (int64_t)operation->bytes,
        .launch = launch->ticks,
        .stream = operation->stream,
        .thread = launch->thread,
        .device = (uint16_t)operation->device});
}

static void add_to_class(const struct gpm_gpu_operation *operation,
                         const struct gpm_pending_launch *launch, int64_t time)
{
    struct gpm_launch_class *class = gpm_journal_at(launch->class);
    class->has_records = true;
    gpm_launch_sample_add_recorded(&class->sample, (double)time);
    gpm_launch_class_learn(class, (double)time);
    struct gpm_timed_launch *timed =
        launch->event_pair ? gpm_event_pair_numbered(launch->event_pair) : NULL;
    if (timed && GPM_LOAD(timed->correlation_id) == operation->correlation_id)
        GPM_STORE(timed->recorded_ns, (uint64_t)GPM_MAX(time, 1));
}

/* 0 if there is no node to tell it, and another thread has taken the place of the launching one. */
static gpm_ref root_of_launch(const struct gpm_pending_launch *launch)
{
    if (launch->node)
        return gpm_root_of(launch->node);
    for (const struct gpm_thread *thread = gpm_threads(); thread; thread = thread->next)
        if ((int32_t)GPM_LOAD(thread->number) == launch->thread)
            return gpm_journal_ref(thread->root);
    return 0;
}

static void count_operation(const struct gpm_gpu_operation *operation,
                            const struct gpm_pending_launch *launch, struct gpm_node *node,
                            bool is_timed)
{
    int64_t time = is_timed ? (int64_t)(operation->end - operation->start) : 0;
    int64_t pieces = piece_count(operation);
    if (is_timed) {
        const struct gpm_interval ticks = {gpm_clock_map_ticks(operation->start),
                                           end_ticks(operation)};
        int64_t end = gpm_bins_axis_ns(ticks.end);
        gpm_bins_add(node, GPM_MAX(end - time, 0), end, (struct gpm_sums){pieces, pieces, time});
        for (int64_t piece = 0; piece < pieces; piece++) /* they share the time evenly */
            gpm_node_add_time(node, (time + piece) / pieces);
        bool is_the_launch = launch->is_kernel == is_of_kind(operation, GPM_GPU_KERNEL);
        if (launch->class && is_the_launch)
            add_to_class(operation, launch, time);
        if (launch->is_kernel && launch->cookie && is_the_launch)
            gpm_launch_tell_listener(launch->cookie, launch->node, ticks, true);
        recorded_ns += (double)time;
        const struct gpm_interval interval = {operation->start, operation->end};
        gpm_communication_add(&active_intervals, interval,
                              gpm_tag_role(node->tag) == GPM_ROLE_COMMUNICATION);
        gpm_interval_union_add(&active_intervals, interval);
        gpm_idle_add_work(&(struct gpm_gpu_work){.start = ticks.start,
                                                 .end = ticks.end,
                                                 .launch = launch->ticks,
                                                 .node = launch->node,
                                                 .root = root_of_launch(launch)});
        if (gpm_timeline_is_on())
            add_to_timeline(operation, launch, gpm_journal_ref(node));
    }
    bool was_counted =
        launch->is_kernel && !launch->is_matched && is_of_kind(operation, GPM_GPU_KERNEL);
    /* A launch that was counted has added 1 to `untimed` of its own node, which this cancels. */
    node->untimed += (is_timed ? 0 : pieces) - was_counted;
    node->bytes += (int64_t)operation->bytes;
    if (is_of_kind(operation, GPM_GPU_KERNEL))
        count_launch_shape(operation, node);
    else if (is_of_kind(operation, GPM_GPU_COPY))
        count_copy(operation, launch, gpm_journal_ref(node), time);
}

static bool find_launch(const struct gpm_gpu_operation *operation,
                        struct gpm_pending_launch *launch)
{
    bool is_kernel = is_of_kind(operation, GPM_GPU_KERNEL);
    if (operation->correlation_id || !operation->graph)
        return gpm_pending_match(operation->correlation_id, is_kernel, launch);
    enum gpm_graph_match match = gpm_graph_launch_find(
        operation->graph, gpm_clock_map_ticks(operation->start), end_ticks(operation), launch);
    has_untied_work |= match == GPM_GRAPH_AMBIGUOUS;
    return match != GPM_GRAPH_UNKNOWN;
}

void gpm_activity_add(const struct gpm_gpu_operation *operation)
{
    struct gpm_pending_launch launch = {.thread = GPM_UNKNOWN};
    bool is_kernel = is_of_kind(operation, GPM_GPU_KERNEL);
    bool is_known = find_launch(operation, &launch);
    if (!is_known && gpm_pending_is_closed())
        return;
    if (!is_known && !operation->graph && gpm_trace_budget_sampled_from())
        return; /* it was counted at its launch, just before the records went off */
    if (!is_known && is_kernel && !operation->graph && gpm_pending_has_discarded())
        return; /* the kernel may have been counted at its launch */
    /* A probe gives the GPU work of its own. */
    has_untied_work |= !is_known && !*gpm_settings.counters && !gpm_settings.pc_sampling;
    struct gpm_node *node = node_for(operation, &launch);
    if (!node)
        return;
    bool is_timed = operation->start && operation->end >= operation->start && !launch.is_probed;
    if (!launch.is_paused)
        count_operation(operation, &launch, node, is_timed);
    if (is_timed && gpm_mode_get() & GPM_MODE_HISTORY) {
        gpm_migrations_before_new_cause();
        gpm_causes_add_work((struct gpm_interval){operation->start, operation->end},
                            operation->device, gpm_journal_ref(node));
    }
    if (first_device == UINT32_MAX)
        first_device = operation->device;
    gpm_activity_use_device(operation->device);
}

/* Work on several streams is taken to overlap as much as it did while it had records. */
static void publish_sampled_time(struct gpm_ranks_row *rank)
{
    uint64_t from = gpm_trace_budget_sampled_from();
    if (!from)
        return;
    double tick_ns = gpm_clock_ns_per_tick();
    double busy_share = recorded_ns ? (double)rank->gpu_ns / recorded_ns : 1;
    rank->sampled_from_ns = (int64_t)((double)(from - gpm_clock_start_ticks()) * tick_ns);
    rank->gpu_untimed_ns = (int64_t)GPM_MIN(busy_share * gpm_launch_classes_total_ns(),
                                            (double)(gpm_clock_ticks() - from) * tick_ns);
}

void gpm_activity_publish(void)
{
    struct gpm_ranks_row *rank = gpm_rank_row();
    rank->gpu_ns = (int64_t)gpm_interval_union_length(&active_intervals);
    publish_sampled_time(rank);
    gpm_communication_publish(rank, gpm_launch_classes_communication_ns());
    gpm_ref name = gpm_activity_device_name(first_device);
    if (name) {
        rank->gpu = name;
        rank->gpu_memory_bytes = devices[first_device].memory_bytes;
    }
    if (active_intervals.is_estimate)
        gpm_metadata("gpu_ns.estimated", "1");
    if (has_untied_work)
        gpm_metadata("gpu_work.untied", "1");
}
