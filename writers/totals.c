#include "writers/totals.h"

#include "writers/fatal.h"

#define STATS(totals, metric, key)                                                                 \
    gpm_stats_table_entry(&(totals)->metrics[metric], &(key), sizeof(key))

struct origins {
    int64_t first;
    bool is_known, are_several;
};

/* A node's calls that have neither a time nor, so far, an estimate. */
struct untimed {
    int64_t rank, count;
    bool is_on_gpu;
};

void gpm_totals_init(struct gpm_totals *totals, const struct gpm_name_tables *names)
{
    *totals = (struct gpm_totals){.names = names,
                                  .untimed_calls = GPM_MAP_OF(struct untimed),
                                  .gpu_users = GPM_MAP_OF(int64_t),
                                  .origins = GPM_MAP_OF(struct origins)};
    for (enum gpm_metric metric = 0; metric < GPM_METRIC_COUNT; metric++)
        gpm_stats_table_init(&totals->metrics[metric]);
    gpm_sample_totals_init(&totals->sampled, names);
}

enum gpm_metric gpm_totals_time_metric(int64_t kind)
{
    if (gpm_kind_has(kind, GPM_ON_GPU))
        return GPM_GPU_TIME;
    if (gpm_kind_has(kind, GPM_IS_KOKKOS_KERNEL))
        return GPM_KOKKOS_TIME;
    if (gpm_kind_has(kind, GPM_IS_REGION))
        return GPM_REGION_TIME;
    return kind == GPM_MPI ? GPM_MPI_TIME : GPM_METRIC_COUNT;
}

static int64_t label_of(const struct gpm_totals *totals, int64_t node)
{
    return node < 0 ? GPM_UNKNOWN : gpm_names_node(totals->names, node)->label;
}

static void add_timing(struct gpm_totals *totals, const struct gpm_timings_row *row)
{
    const struct gpm_nodes_row *node = gpm_names_node(totals->names, row->node);
    if (row->open)
        gpm_rank_stats_add(STATS(totals, GPM_OPEN_AT_END, row->node), row->rank, row->open, 0);
    if (row->timed < row->count)
        *(struct untimed *)gpm_or_fail(
            gpm_map_put(&totals->untimed_calls, (uint64_t)row->node + 1, 0)) = (struct untimed){
            row->rank, row->count - row->timed, gpm_kind_has(node->kind, GPM_ON_GPU)};

    enum gpm_metric metric = gpm_totals_time_metric(node->kind);
    if (metric == GPM_METRIC_COUNT)
        return;
    struct gpm_rank_stats *time = STATS(totals, metric, node->label);
    gpm_rank_stats_add(time, row->rank,
                       gpm_names_is_recursive(totals->names, node) ? 0 : row->total_ns, row->count);
    time->untimed += row->count - row->timed;
}

static void add_estimate(struct gpm_totals *totals, const struct gpm_estimates_row *row)
{
    struct untimed *untimed =
        row->node < 0 ? NULL : gpm_map_find(&totals->untimed_calls, (uint64_t)row->node + 1, 0);
    if (!untimed || row->untimed_ns < 0)
        return;
    const struct gpm_nodes_row *node = gpm_names_node(totals->names, row->node);
    const enum gpm_metric metric = gpm_totals_time_metric(node->kind);
    if (metric == GPM_METRIC_COUNT)
        return;
    struct gpm_rank_stats *time = STATS(totals, metric, node->label);
    gpm_rank_stats_add(time, row->rank, row->untimed_ns, 0);
    time->untimed -= untimed->count;
    untimed->count = 0;
    gpm_error_add(&time->error, row->error_ns, row->bias_ns);
    gpm_error_add(untimed->is_on_gpu ? &totals->gpu_ns.error : &totals->mpi_ns.error, row->error_ns,
                  row->bias_ns);
}

/* After a rank's last row. */
static void count_untimed_gpu_work(struct gpm_totals *totals)
{
    size_t cursor = 0;
    for (const struct untimed *node; (node = gpm_map_next(&totals->untimed_calls, &cursor));)
        if (node->is_on_gpu && node->count)
            gpm_rank_stats_add(&totals->untimed_gpu, node->rank, 0, node->count);
    gpm_map_clear(&totals->untimed_calls);
}

static void note_origin(struct gpm_totals *totals, int64_t label, int64_t origin)
{
    if (!*gpm_names_text(totals->names, label))
        return;
    struct origins *origins = gpm_or_fail(gpm_map_put(&totals->origins, (uint64_t)label + 1, 0));
    if (!origins->is_known)
        *origins = (struct origins){.first = origin, .is_known = true};
    origins->are_several |= origin != origins->first;
}

bool gpm_totals_has_several_origins(const struct gpm_totals *totals, int64_t label)
{
    const struct origins *origins =
        label < 0 ? NULL : gpm_map_find(&totals->origins, (uint64_t)label + 1, 0);
    return origins && origins->are_several;
}

static void add_memory_peak(struct gpm_totals *totals, const struct gpm_memory_peaks_row *row)
{
    gpm_rank_stats_add(STATS(totals, GPM_MEMORY_PEAK, row->space), row->rank, row->bytes, 0);
}

static void add_memory_at_peak(struct gpm_totals *totals, const struct gpm_memory_at_peak_row *row)
{
    note_origin(totals, row->label, row->origin);
}

static void add_memory_at_end(struct gpm_totals *totals, const struct gpm_memory_at_end_row *row)
{
    struct gpm_allocation_key key = {
        .space = row->space, .label = row->label, .origin = row->origin};
    note_origin(totals, row->label, row->origin);
    if (!totals->names->run.complete)
        gpm_rank_stats_add(STATS(totals, GPM_ALIVE_BYTES, key), row->rank, row->bytes, row->count);
}

static void add_copy(struct gpm_totals *totals, const struct gpm_copies_row *row)
{
    struct gpm_copy_key key = {
        .from = {.space = row->from_space, .label = row->from_label, .origin = row->from_origin},
        .to = {.space = row->to_space, .label = row->to_label, .origin = row->to_origin}};
    note_origin(totals, row->from_label, row->from_origin);
    note_origin(totals, row->to_label, row->to_origin);
    struct gpm_rank_stats *bytes = STATS(totals, GPM_COPY_BYTES, key);
    gpm_rank_stats_add(bytes, row->rank, row->bytes, row->count);
    bytes->bounded += row->bounded;
}

static void add_uvm(struct gpm_totals *totals, const struct gpm_uvm_row *row)
{
    struct gpm_transfer_key key = {.cause = label_of(totals, row->node),
                                   .direction = row->direction,
                                   .label = row->label,
                                   .attribution = row->attribution,
                                   .origin = row->origin};
    note_origin(totals, row->label, row->origin);
    gpm_rank_stats_add(STATS(totals, GPM_UVM_BYTES, key), row->rank, row->bytes, row->count);
    gpm_rank_stats_add(STATS(totals, GPM_UVM_TOTAL, row->direction), row->rank, row->bytes,
                       row->count);
}

static void add_if_known(struct gpm_rank_stats *stats, int64_t rank, int64_t value)
{
    if (value >= 0) {
        gpm_rank_stats_add(stats, rank, value, 0);
        gpm_rank_stats_flush(stats);
    }
}

static void add_gpu_user(struct gpm_totals *totals, int64_t gpu)
{
    int64_t *users = gpm_or_fail(gpm_map_put(&totals->gpu_users, (uint64_t)gpu + 1, 0));
    if (++*users > 1)
        totals->gpu_sharers += *users == 2 ? 2 : 1;
}

static void add_rank(struct gpm_totals *totals, const struct gpm_ranks_row *row)
{
    count_untimed_gpu_work(totals); /* of the rank before */
    if (row->gpu >= 0)
        add_gpu_user(totals, row->gpu);
    add_if_known(&totals->wall_ns, row->rank, row->wall_ns);
    add_if_known(&totals->mpi_ns, row->rank, row->mpi_ns);
    add_if_known(&totals->mpi_other_ns, row->rank, row->mpi_other_ns);
    add_if_known(&totals->gpu_ns, row->rank,
                 row->gpu_ns + (row->gpu_ns < 0 ? 0 : GPM_MAX(row->gpu_untimed_ns, 0)));
    add_if_known(&totals->overhead_ns, row->rank, row->overhead_estimate_ns);
    add_if_known(&totals->gpu_communication_ns, row->rank, row->gpu_communication_ns);
    add_if_known(&totals->gpu_exposed_ns, row->rank, row->gpu_exposed_ns);
    add_if_known(&totals->rss_peak_bytes, row->rank, row->rss_peak_bytes);
}

static void add_nccl(struct gpm_totals *totals, const struct gpm_nccl_row *row)
{
    totals->nccl_calls += (double)GPM_MAX(row->count, 0);
    totals->nccl_bytes += (double)GPM_MAX(row->bytes, 0);
}

static void add_collector(struct gpm_totals *totals, const struct gpm_collectors_row *row)
{
    struct gpm_collector_key key = {
        .name = row->name, .state = row->state, .reason = row->reason, .provides = row->provides};
    gpm_rank_stats_add(STATS(totals, GPM_DROPPED_EVENTS, key), row->rank, row->dropped, 0);
    if (gpm_names_features(totals->names, row->provides) & GPM_PROVIDES_GPU_TIME)
        add_if_known(&totals->gpu_stopped_ns, row->rank, row->stopped_ns);
}

static void add_warning(struct gpm_totals *totals, const struct gpm_warnings_row *row)
{
    gpm_rank_stats_add(STATS(totals, GPM_WARNING_PRINTED, row->text), row->rank, row->printed, 0);
}

void gpm_totals_add_row(struct gpm_totals *totals, enum gpm_table table, const void *row)
{
    gpm_sample_totals_add_row(&totals->sampled, table, row);
    if (table == GPM_TABLE_timings)
        add_timing(totals, row);
    else if (table == GPM_TABLE_estimates)
        add_estimate(totals, row);
    else if (table == GPM_TABLE_ranks)
        add_rank(totals, row);
    else if (table == GPM_TABLE_nccl)
        add_nccl(totals, row);
    else if (table == GPM_TABLE_uvm)
        add_uvm(totals, row);
    else if (table == GPM_TABLE_memory_peaks)
        add_memory_peak(totals, row);
    else if (table == GPM_TABLE_memory_at_peak)
        add_memory_at_peak(totals, row);
    else if (table == GPM_TABLE_memory_at_end)
        add_memory_at_end(totals, row);
    else if (table == GPM_TABLE_copies)
        add_copy(totals, row);
    else if (table == GPM_TABLE_collectors)
        add_collector(totals, row);
    else if (table == GPM_TABLE_warnings)
        add_warning(totals, row);
}

/* A label of which no call was timed has an unknown time, not a time of 0. */
static void drop_never_timed(struct gpm_totals *totals, enum gpm_metric metric)
{
    struct gpm_array *entries = &totals->metrics[metric].entries;
    struct gpm_rank_stats *all = entries->items;
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++) {
        if (all[i].untimed < all[i].count)
            all[kept++] = all[i];
        else if (metric == GPM_KOKKOS_TIME)
            STATS(totals, GPM_NEVER_TIMED, all[i].key.text)->sum = all[i].count;
    }
    entries->count = kept;
}

void gpm_totals_finish(struct gpm_totals *totals)
{
    for (enum gpm_metric metric = GPM_GPU_TIME; metric <= GPM_REGION_TIME; metric++)
        drop_never_timed(totals, metric);
    for (enum gpm_metric metric = 0; metric < GPM_METRIC_COUNT; metric++)
        gpm_stats_table_finish(&totals->metrics[metric]);
    count_untimed_gpu_work(totals);
    gpm_rank_stats_flush(&totals->untimed_gpu);
    gpm_sample_totals_finish(&totals->sampled);
}

bool gpm_totals_has_feature(const struct gpm_totals *totals, enum gpm_feature feature)
{
    const struct gpm_array *entries = &totals->metrics[GPM_DROPPED_EVENTS].entries;
    for (size_t i = 0; i < entries->count; i++) {
        const struct gpm_rank_stats *entry = gpm_array_at(entries, i);
        const struct gpm_collector_key *collector = &entry->key.collector;
        if ((collector->state == GPM_ACTIVE || collector->state == GPM_PARTIAL) &&
            gpm_names_features(totals->names, collector->provides) & feature)
            return true;
    }
    return false;
}
