#include "writers/gpu_idle.h"

#include "writers/fatal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Samples, or a model's gaps, that fall further short than this are not scaled to the whole. */
static const double max_scale = 2;

void gpm_gpu_idle_init(struct gpm_gpu_idle *idle)
{
    *idle = (struct gpm_gpu_idle){.rows = GPM_ARRAY_OF(struct gpm_gpu_idle_row),
                                  .idle_ns = GPM_UNKNOWN};
}

void gpm_gpu_idle_add_row(struct gpm_gpu_idle *idle, enum gpm_table table, const void *row)
{
    const struct gpm_ranks_row *rank = row;
    if (table == GPM_TABLE_gpu_idle)
        memcpy(gpm_or_fail(gpm_array_add(&idle->rows, 1)), row, idle->rows.item_size);
    else if (table == GPM_TABLE_ranks && rank->gpu_ns >= 0 && rank->wall_ns >= 0)
        idle->idle_ns = GPM_MAX(rank->wall_ns - rank->gpu_ns - GPM_MAX(rank->gpu_untimed_ns, 0), 0);
}

static bool is_unsampled_work(const struct gpm_gpu_idle_row *row)
{
    return row->cause == GPM_DELAY_WORK && row->frame < 0;
}

static bool is_host_code(const struct gpm_gpu_idle_row *row)
{
    return row->frame >= 0 || is_unsampled_work(row);
}

static void scale(struct gpm_gpu_idle_row *row, double factor)
{
    row->time_ns = llround((double)row->time_ns * factor);
    row->estimated_ns = llround((double)row->estimated_ns * factor);
}

/* The journal has the host's work twice: as measured gaps, and as the stack samples in those. The
 * samples take the place of the gaps. */
static void divide_work_by_samples(struct gpm_gpu_idle_row *rows, size_t count)
{
    double measured = 0, sampled = 0;
    for (size_t i = 0; i < count; i++) {
        measured += is_unsampled_work(&rows[i]) ? (double)rows[i].time_ns : 0;
        sampled += rows[i].frame >= 0 ? (double)rows[i].time_ns : 0;
    }
    const double explained = fmin(measured, sampled * max_scale);
    for (size_t i = 0; i < count && sampled > 0; i++) {
        if (rows[i].frame >= 0)
            scale(&rows[i], explained / sampled);
        else if (is_unsampled_work(&rows[i]) && measured > 0)
            scale(&rows[i], 1 - explained / measured);
    }
}

/* The estimate of the GPU's busy time is better than the model's intervals. The model lets work
 * last until the wait for it returns, so the idle time that it lacks is not in the host's code.
 * Returns what is still lacking. */
static int64_t fit_estimates(struct gpm_gpu_idle_row *rows, size_t count, int64_t idle_ns)
{
    int64_t lacking = idle_ns, estimated = 0, in_host_code = 0;
    for (const struct gpm_gpu_idle_row *row = rows; row < rows + count; row++) {
        lacking -= row->time_ns;
        estimated += row->estimated_ns;
        in_host_code += is_host_code(row) ? row->estimated_ns : 0;
    }
    if (idle_ns < 0 || estimated <= 0)
        return 0;
    const bool is_too_little = lacking > 0;
    const int64_t scaled = estimated - (is_too_little ? in_host_code : 0);
    const double factor =
        fmin(fmax(1 + (double)lacking / (double)GPM_MAX(scaled, 1), 0), max_scale);
    for (struct gpm_gpu_idle_row *row = rows; row < rows + count; row++) {
        if (is_too_little && is_host_code(row))
            continue;
        const int64_t added = llround((double)row->estimated_ns * (factor - 1));
        row->time_ns += added;
        row->estimated_ns += added;
        lacking -= added;
    }
    return lacking > (int64_t)count ? lacking : 0; /* less is rounding */
}

/* Many rows become equal once their frames are lines and no longer instructions. */
static size_t combine_rows(struct gpm_gpu_idle_row *rows, size_t count)
{
    size_t key_width = gpm_schema_key_width(GPM_TABLE_gpu_idle), kept = 0;
    qsort_r(rows, count, sizeof *rows, gpm_schema_compare_keys, &key_width);
    for (size_t i = 0; i < count; i++) {
        if (kept && gpm_schema_compare_keys(&rows[kept - 1], &rows[i], &key_width) == 0)
            gpm_schema_combine(GPM_TABLE_gpu_idle, &rows[kept - 1].rank, &rows[i].rank);
        else if (rows[i].time_ns > 0)
            rows[kept++] = rows[i];
    }
    return kept;
}

static void charge(struct gpm_blame *blame, struct gpm_blame_causes *causes,
                   const struct gpm_gpu_idle_row *row)
{
    /* Such a row's node is only what came after the gap. */
    const bool has_place = row->cause != GPM_DELAY_LAUNCHING && !is_unsampled_work(row);
    gpm_blame_charge(blame, GPM_BLAME_CHARGE(.loss = GPM_LOSS_GPU_IDLE, .cause = row->cause,
                                             .late_rank = row->rank, .cost_ns = row->time_ns,
                                             .node = has_place ? row->node : GPM_UNKNOWN,
                                             .frame = row->frame < 0
                                                          ? GPM_UNKNOWN
                                                          : gpm_owner_frame(causes, row->frame)));
}

void gpm_gpu_idle_finish_rank(struct gpm_gpu_idle *idle, struct gpm_blame *blame,
                              struct gpm_blame_causes *causes, struct gpm_hdf5_file *file)
{
    struct gpm_gpu_idle_row *rows = idle->rows.items;
    size_t count = idle->rows.count;
    if (count) {
        divide_work_by_samples(rows, count);
        const int64_t lacking_ns = fit_estimates(rows, count, idle->idle_ns);
        gpm_gpu_idle_add_row(idle, GPM_TABLE_gpu_idle,
                             &GPM_FILE_ROW(gpu_idle, .rank = rows->rank, .cause = GPM_DELAY_UNKNOWN,
                                           .time_ns = lacking_ns, .estimated_ns = lacking_ns));
        rows = idle->rows.items;
        count = combine_rows(rows, count + 1);
    }
    for (size_t i = 0; i < count; i++)
        charge(blame, causes, &rows[i]);
    gpm_hdf5_append_rows(file, GPM_TABLE_gpu_idle, rows, count);
    idle->rows.count = 0;
    idle->idle_ns = GPM_UNKNOWN;
}
