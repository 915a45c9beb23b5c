#include "writers/job_figures.h"

#include "writers/fatal.h"
#include "writers/summary/time_split.h"

#include <fnmatch.h>

/* From any rank's first reading to any rank's last, since ranks may share a GPU. */
struct energy_counter {
    int64_t from_mj, to_mj;
    bool is_read;
};

static const enum gpm_figure figure_of_part[GPM_PART_COUNT] = {
    [GPM_PART_COMPUTING] = GPM_FIGURE_COMPUTING,
    [GPM_PART_MPI] = GPM_FIGURE_MPI,
    [GPM_PART_GPU_WAIT] = GPM_FIGURE_GPU_WAIT,
    [GPM_PART_IO] = GPM_FIGURE_IO,
    [GPM_PART_IDLE] = GPM_FIGURE_IDLE,
    [GPM_PART_THREAD_WAIT] = GPM_FIGURE_THREAD_WAIT,
    [GPM_PART_CORE_WAIT] = GPM_FIGURE_CORE_WAIT,
    [GPM_PART_PROFILING] = GPM_FIGURE_TOOL,
    [GPM_PART_NOT_SAMPLED] = GPM_FIGURE_NOT_SAMPLED};

void gpm_job_figures_init(struct gpm_job_figures *figures, const struct gpm_name_tables *names)
{
    *figures = (struct gpm_job_figures){.names = names,
                                        .energy_counters = GPM_MAP_OF(struct energy_counter)};
}

static void add_timing(struct gpm_job_figures *figures, const struct gpm_timings_row *row)
{
    if (row->bytes > 0 && gpm_names_node(figures->names, row->node)->role == GPM_ROLE_COMMUNICATION)
        figures->sent_bytes += (double)row->bytes;
}

static void add_reading(struct gpm_job_figures *figures, const struct gpm_gpu_health_row *row)
{
    if (row->gpu < 0 || row->energy_from_mj < 0 || row->energy_to_mj <= row->energy_from_mj)
        return;
    struct energy_counter *counter =
        gpm_or_fail(gpm_map_put(&figures->energy_counters, (uint64_t)row->gpu + 1, 0));
    if (!counter->is_read)
        *counter = (struct energy_counter){row->energy_from_mj, row->energy_from_mj, true};
    figures->energy_mj -= counter->to_mj - counter->from_mj;
    counter->from_mj = GPM_MIN(counter->from_mj, row->energy_from_mj);
    counter->to_mj = GPM_MAX(counter->to_mj, row->energy_to_mj);
    figures->energy_mj += counter->to_mj - counter->from_mj;
}

static void add_memory_peak(struct gpm_job_figures *figures, const struct gpm_memory_peaks_row *row)
{
    if (row->bytes > figures->gpu_memory_bytes &&
        fnmatch("cuda:* device", gpm_names_text(figures->names, row->space), 0) == 0)
        figures->gpu_memory_bytes = row->bytes;
}

static void add_thread(struct gpm_job_figures *figures, const struct gpm_thread_times_row *row)
{
    figures->cpu_ns += (double)GPM_MAX(row->cpu_ns, 0);
}

void gpm_job_figures_add_row(struct gpm_job_figures *figures, enum gpm_table table, const void *row)
{
    if (table == GPM_TABLE_timings)
        add_timing(figures, row);
    else if (table == GPM_TABLE_gpu_health)
        add_reading(figures, row);
    else if (table == GPM_TABLE_memory_peaks)
        add_memory_peak(figures, row);
    else if (table == GPM_TABLE_thread_times)
        add_thread(figures, row);
}

static void append(struct gpm_hdf5_file *file, enum gpm_figure figure, double value)
{
    const struct gpm_job_figures_row row = {.figure = figure, .value = (int64_t)value};
    gpm_hdf5_append(file, GPM_TABLE_job_figures, &row);
}

void gpm_job_figures_write(const struct gpm_job_figures *figures, const struct gpm_totals *totals,
                           struct gpm_hdf5_file *file)
{
    struct gpm_time_split split;
    if (gpm_time_split(&totals->sampled, &split))
        for (size_t part = 0; part < GPM_PART_COUNT; part++)
            append(file, figure_of_part[part], split.mean_ns[part]);
    append(file, GPM_FIGURE_SENT_BYTES, figures->sent_bytes / figures->names->run.ranks);
    if (figures->cpu_ns > 0)
        append(file, GPM_FIGURE_CPU, figures->cpu_ns / figures->names->run.ranks);
    if (figures->gpu_memory_bytes)
        append(file, GPM_FIGURE_GPU_MEMORY, (double)figures->gpu_memory_bytes);
    if (figures->energy_mj)
        append(file, GPM_FIGURE_GPU_ENERGY, (double)figures->energy_mj);
}
