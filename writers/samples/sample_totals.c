#include "writers/samples/sample_totals.h"

#include "writers/fatal.h"
#include "writers/samples/charged_frame.h"
#include "writers/samples/frames.h"

struct neighbour_time {
    int64_t function, neighbour;
    double ns;
};

static void init_times(struct gpm_function_times *times)
{
    times->callees = times->named_callers = (struct gpm_map)GPM_MAP_OF(struct neighbour_time);
    gpm_stats_table_init(&times->functions);
}

void gpm_sample_totals_init(struct gpm_sample_totals *totals, const struct gpm_name_tables *names)
{
    *totals = (struct gpm_sample_totals){.names = names};
    init_times(&totals->work);
    init_times(&totals->idle);
}

/* Whether the node is, or lies under, an MPI call or a blocking GPU call. */
static bool is_measured(const struct gpm_name_tables *names, int64_t node)
{
    for (; node >= 0; node = gpm_names_node(names, node)->parent)
        if (gpm_names_node(names, node)->kind == GPM_MPI ||
            gpm_names_node(names, node)->kind == GPM_CUDA_API)
            return true;
    return false;
}

static struct gpm_measured_times *pending_of(struct gpm_sample_totals *totals, int64_t rank)
{
    if (rank != totals->pending_rank)
        totals->pending = (struct gpm_measured_times){0};
    totals->pending_rank = rank;
    return &totals->pending;
}

static void add_rank(struct gpm_sample_totals *totals, const struct gpm_ranks_row *row)
{
    pending_of(totals, row->rank)->wall = (double)GPM_MAX(row->wall_ns, 0);
    pending_of(totals, row->rank)->mpi = (double)GPM_MAX(row->mpi_ns, 0);
}

static void add_timing(struct gpm_sample_totals *totals, const struct gpm_timings_row *row)
{
    const struct gpm_nodes_row *node = gpm_names_node(totals->names, row->node);
    if (node->kind == GPM_MPI && node->role == GPM_ROLE_IO)
        pending_of(totals, row->rank)->mpi_io += (double)GPM_MAX(row->main_ns, 0);
    else if (node->kind == GPM_CUDA_API && !is_measured(totals->names, node->parent))
        pending_of(totals, row->rank)->device_wait += (double)GPM_MAX(row->main_ns, 0);
}

static void add_thread(struct gpm_sample_totals *totals, const struct gpm_thread_times_row *row)
{
    if (row->is_main_thread != 1)
        return;
    const struct gpm_measured_times *rank = pending_of(totals, row->rank);
    totals->ranks++;
    totals->measured.wall += rank->wall;
    totals->measured.mpi += rank->mpi;
    totals->measured.mpi_io += rank->mpi_io;
    totals->measured.device_wait += rank->device_wait;
    totals->measured.runnable += (double)GPM_MAX(row->runnable_ns, 0);
}

static void add_neighbour(struct gpm_map *neighbours, struct neighbour_time added)
{
    if (added.neighbour < 0)
        return;
    struct neighbour_time *sum = gpm_or_fail(
        gpm_map_put(neighbours, (uint64_t)added.function + 1, (uint64_t)added.neighbour));
    added.ns += sum->ns;
    *sum = added;
}

static void charge_sample(const struct gpm_name_tables *names, struct gpm_function_times *times,
                          const struct gpm_samples_row *row)
{
    const struct gpm_charge charge = gpm_charge_of(names, row->frame);
    const int64_t function = gpm_names_frame(names, charge.frame)->function;
    gpm_rank_stats_add(gpm_stats_table_entry(&times->functions, &function, sizeof function),
                       row->rank, row->time_ns, row->count);
    times->all_ns += (double)row->time_ns;
    times->main_ns += row->is_main_thread ? (double)row->time_ns : 0;
    const double ns = (double)row->time_ns;
    add_neighbour(&times->callees, (struct neighbour_time){function, charge.callee, ns});
    add_neighbour(&times->named_callers,
                  (struct neighbour_time){function, gpm_named_caller(names, charge.frame), ns});
}

static void add_sample(struct gpm_sample_totals *totals, const struct gpm_samples_row *row)
{
    const struct gpm_name_tables *names = totals->names;
    if (row->is_main_thread) {
        totals->main_samples += row->count;
        totals->main_ns += (double)row->time_ns;
        if (!is_measured(names, row->node))
            totals->unmeasured_ns[row->activity] += (double)row->time_ns;
    }
    if (row->frame < 0 || (row->node >= 0 && gpm_names_node(names, row->node)->kind == GPM_MPI))
        return;
    if (row->activity == GPM_COMPUTING || row->activity == GPM_DOING_IO)
        charge_sample(names, &totals->work, row);
    else if (row->activity == GPM_IDLE && row->is_main_thread)
        charge_sample(names, &totals->idle, row);
}

void gpm_sample_totals_add_row(struct gpm_sample_totals *totals, enum gpm_table table,
                               const void *row)
{
    if (table == GPM_TABLE_ranks)
        add_rank(totals, row);
    else if (table == GPM_TABLE_timings)
        add_timing(totals, row);
    else if (table == GPM_TABLE_thread_times)
        add_thread(totals, row);
    else if (table == GPM_TABLE_samples)
        add_sample(totals, row);
}

void gpm_sample_totals_finish(struct gpm_sample_totals *totals)
{
    gpm_stats_table_finish(&totals->work.functions);
    gpm_stats_table_finish(&totals->idle.functions);
}

int64_t gpm_main_neighbour(const struct gpm_map *neighbours, const struct gpm_rank_stats *function)
{
    const struct neighbour_time *time;
    for (size_t cursor = 0; (time = gpm_map_next(neighbours, &cursor));)
        if (time->function == function->key.function && time->ns > function->sum / 2)
            return time->neighbour;
    return GPM_UNKNOWN;
}
