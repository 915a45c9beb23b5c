#include "writers/summary/print.h"

#include "writers/summary/blame.h"
#include "writers/summary/caveats.h"
#include "writers/summary/functions.h"
#include "writers/summary/memory.h"
#include "writers/summary/nccl.h"
#include "writers/summary/table.h"
#include "writers/summary/time_split.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_IDLE_PERCENT = 5 };

/* False if the metric has no entries. */
static bool print_times(struct gpm_totals *totals, enum gpm_metric metric, const char *title,
                        size_t count)
{
    if (!totals->metrics[metric].entries.count)
        return false;
    gpm_print_heading(title, "calls", gpm_format_time);
    gpm_print_top_rows(totals, metric, count, gpm_format_time);
    return true;
}

/* With its share of the wall time, where that is known. */
static struct gpm_short_text format_mean(const struct gpm_rank_stats *time,
                                         const struct gpm_rank_stats *wall)
{
    struct gpm_short_text result = gpm_format_time(gpm_rank_stats_mean(time));
    if (time->error.is_estimate)
        snprintf(result.text, sizeof result.text, "~%.20s %.20s",
                 gpm_format_time(gpm_rank_stats_mean(time)).text,
                 gpm_format_margin(gpm_error_margin_ns(time->error) / (double)time->sum).text);
    const int64_t part = gpm_rank_stats_mean(time), whole = gpm_rank_stats_mean(wall);
    const size_t length = strlen(result.text);
    if (part > 0 && part <= whole)
        snprintf(result.text + length, sizeof result.text - length, " (%.8s)",
                 gpm_format_share((double)part / (double)whole).text);
    return result;
}

static void print_title(const struct gpm_totals *totals)
{
    const struct gpm_name_tables *names = totals->names;
    struct gpm_rank_stats wall = totals->wall_ns, mpi = totals->mpi_ns, gpu = totals->gpu_ns;
    if (totals->gpu_stopped_ns.ranks)
        gpu.max = 0; /* the mean of the other ranks is not even a bound */
    const char *program = gpm_names_metadata(names, "program");
    fprintf(stderr, "gprof_mpi: %s on %" PRIu32 " rank%s%s",
            gpm_format_name(program ? program : "a program", GPM_NAME_WIDTH).text, names->run.ranks,
            names->run.ranks == 1 ? "" : "s", names->run.complete ? "" : ", recovered");
    if (names->missing_ranks)
        fprintf(stderr, ", partial (%" PRIu32 " profiled)",
                names->run.ranks - names->missing_ranks);
    if (wall.ranks)
        fprintf(stderr, ", %s", gpm_format_time(wall.max).text);
    const struct gpm_rank_stats *other = &totals->mpi_other_ns;
    if (mpi.max || other->max || gpu.max)
        fputs("; mean of a rank:", stderr);
    if (mpi.max || other->max)
        fprintf(stderr, " %s in MPI", format_mean(&mpi, &wall).text);
    if (other->max)
        fprintf(stderr, " on the main thread and %s on others",
                gpm_format_time(gpm_rank_stats_mean(other)).text);
    if (gpu.max && (mpi.max || other->max))
        fputc(',', stderr);
    if (gpu.max)
        fprintf(stderr, " %s%s on the GPU", totals->untimed_gpu.ranks ? "at least " : "",
                format_mean(&gpu, &wall).text);
    fputc('\n', stderr);
}

static void print_overhead(const struct gpm_totals *totals)
{
    const int64_t wall = gpm_rank_stats_mean(&totals->wall_ns);
    const int64_t overhead = gpm_rank_stats_mean(&totals->overhead_ns) + totals->merge_ns;
    if (!totals->overhead_ns.ranks || wall <= 0)
        return;
    fprintf(stderr, "Overhead of profiling (estimated): %s%s", gpm_format_time(overhead).text,
            totals->names->run.ranks > 1 ? " a rank" : "");
    if (overhead < wall) /* it is summed over threads */
        fprintf(stderr, ", %s of the run", gpm_format_share((double)overhead / (double)wall).text);
    if (totals->merge_ns)
        fprintf(stderr, "; %s of it to write the profile", gpm_format_time(totals->merge_ns).text);
    fputc('\n', stderr);
}

void gpm_print_summary(struct gpm_totals *totals, const struct gpm_blame *blame,
                       const struct gpm_last_seen *last_seen)
{
    print_title(totals);
    struct gpm_time_split split;
    if (gpm_time_split(&totals->sampled, &split)) {
        gpm_print_time_split(&split, gpm_communication_title(totals));
        gpm_print_functions(totals);
        if (split.percent[GPM_PART_IDLE] >= LEAST_IDLE_PERCENT)
            gpm_print_most_idle(&totals->sampled);
    }
    const char *gpu_title =
        totals->gpu_stopped_ns.ranks ? "GPU time, of part of the run" : "GPU time";
    if (!print_times(totals, GPM_GPU_TIME, gpu_title, 5) &&
        !print_times(totals, GPM_KOKKOS_TIME, "Kokkos kernels, host time", 5))
        print_times(totals, GPM_REGION_TIME, "Regions", 5);
    print_times(totals, GPM_MPI_TIME,
                totals->mpi_other_ns.max ? "MPI time, summed over threads" : "MPI time", 4);
    gpm_print_nccl(totals);
    gpm_print_blame(blame, totals->wall_ns.max, !gpm_may_lack_gpu_work(totals));
    gpm_print_memory(totals);
    gpm_last_seen_print(last_seen);
    print_overhead(totals);
    gpm_print_caveats(totals);
}
