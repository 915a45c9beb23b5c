#include "writers/summary/caveats.h"

#include "src/base/log.h"
#include "writers/summary/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_WARNINGS = 10 };

static struct gpm_short_text format_ranks(const struct gpm_rank_stats *stats)
{
    struct gpm_short_text result;
    if (stats->ranks == 1)
        snprintf(result.text, sizeof result.text, "rank %" PRId64, stats->max_rank);
    else
        snprintf(result.text, sizeof result.text, "%" PRId64 " ranks", stats->ranks);
    return result;
}

static bool has_recorded_all(const struct gpm_collector_key *collector)
{
    return collector->state == GPM_ACTIVE || collector->state == GPM_UNUSED;
}

/* The timeline is off by default, and GPU health is read only for GPUs that were traced. */
static bool is_not_worth_a_line(const struct gpm_totals *totals, const struct gpm_rank_stats *row)
{
    const struct gpm_collector_key *collector = &row->key.collector;
    unsigned features = gpm_names_features(totals->names, collector->provides);
    if (features & GPM_PROVIDES_GPU_HEALTH)
        return !gpm_totals_has_feature(totals, GPM_PROVIDES_GPU_TIME);
    return features & GPM_PROVIDES_TIMELINE && collector->state == GPM_DISABLED;
}

/* report/notes.py has the same words. */
static void print_what_is_affected(const struct gpm_totals *totals,
                                   const struct gpm_collector_key *collector)
{
    static const struct {
        unsigned feature;
        const char *title;
    } records[] = {{GPM_PROVIDES_MPI_CALLS, "MPI's figures"},
                   {GPM_PROVIDES_GPU_TIME, "GPU times"},
                   {GPM_PROVIDES_KOKKOS_EVENTS, "Kokkos's kernels and regions"},
                   {GPM_PROVIDES_UVM_TRANSFERS, "Transfers of unified memory"},
                   {GPM_PROVIDES_NVTX_RANGES, "NVTX ranges"},
                   {GPM_PROVIDES_NCCL_CALLS, "NCCL's operations"},
                   {GPM_PROVIDES_TIMELINE, "The timeline's events"},
                   {GPM_PROVIDES_GPU_HEALTH, "The GPUs' clocks and power"},
                   {GPM_PROVIDES_GPU_COUNTERS, "GPU counters"},
                   {GPM_PROVIDES_PC_SAMPLES, "Source lines of GPU kernels"},
                   {GPM_PROVIDES_STACK_SAMPLES, "The times of functions"}};
    const unsigned features = gpm_names_features(totals->names, collector->provides);
    for (size_t i = 0; i < GPM_COUNT(records); i++) {
        if (features & records[i].feature) {
            fprintf(stderr, "%s %s. ", records[i].title,
                    collector->state == GPM_PARTIAL ? "are incomplete" : "were not recorded");
            return;
        }
    }
}

static void print_collectors(struct gpm_totals *totals)
{
    size_t count = SIZE_MAX;
    const struct gpm_rank_stats *rows =
        gpm_stats_table_top(&totals->metrics[GPM_DROPPED_EVENTS], &count);
    for (const struct gpm_rank_stats *row = rows; row < rows + count; row++) {
        if (has_recorded_all(&row->key.collector) || is_not_worth_a_line(totals, row))
            continue;
        print_what_is_affected(totals, &row->key.collector);
        fprintf(stderr, "Collector %s is %s on %s: %s",
                gpm_format_string(totals->names, row->key.collector.name, GPM_NAME_WIDTH).text,
                gpm_enums[GPM_TYPE_STATE].names[row->key.collector.state], format_ranks(row).text,
                gpm_format_string(totals->names, row->key.collector.reason, 120).text);
        if (row->sum)
            fprintf(stderr, " (%" PRId64 " events)", (int64_t)row->sum);
        fputc('\n', stderr);
    }
}

static void print_never_timed(struct gpm_totals *totals)
{
    size_t count = SIZE_MAX;
    const struct gpm_rank_stats *rows =
        gpm_stats_table_top(&totals->metrics[GPM_NEVER_TIMED], &count);
    if (!count)
        return;
    long double calls = 0;
    for (size_t i = 0; i < count; i++)
        calls += rows[i].sum;
    fprintf(stderr, "Kokkos kernels counted but never timed%s: %" PRId64 " call%s of %s",
            totals->metrics[GPM_GPU_TIME].entries.count ? " on the host" : "", (int64_t)calls,
            calls == 1 ? "" : "s",
            gpm_format_string(totals->names, rows->key.text, GPM_NAME_WIDTH).text);
    if (count > 1)
        fprintf(stderr, " and %zu more", count - 1);
    fputc('\n', stderr);
}

static void print_open_nodes(struct gpm_totals *totals)
{
    size_t count = SIZE_MAX;
    const struct gpm_rank_stats *row =
        gpm_stats_table_top(&totals->metrics[GPM_OPEN_AT_END], &count);
    if (count && totals->names->run.complete)
        gpm_print_line("Still open at the end: %s on %s%s",
                       gpm_format_string(totals->names,
                                         gpm_names_node(totals->names, row->key.node)->name,
                                         GPM_NAME_WIDTH)
                           .text,
                       format_ranks(row).text, count > 1 ? ", and more" : "");
}

static void print_gpu_stop(const struct gpm_rank_stats *stopped)
{
    if (stopped->ranks)
        gpm_print_line("GPU times, copies and memory are missing after %s%s on %s",
                       gpm_format_time(stopped->min).text,
                       stopped->min < stopped->max ? " or later" : "", format_ranks(stopped).text);
}

bool gpm_may_lack_gpu_work(struct gpm_totals *totals)
{
    size_t count = SIZE_MAX;
    const struct gpm_rank_stats *rows =
        gpm_stats_table_top(&totals->metrics[GPM_DROPPED_EVENTS], &count);
    for (const struct gpm_rank_stats *row = rows; row < rows + count; row++)
        if (!has_recorded_all(&row->key.collector) &&
            gpm_names_features(totals->names, row->key.collector.provides) & GPM_PROVIDES_GPU_TIME)
            return true;
    count = SIZE_MAX;
    rows = gpm_stats_table_top(&totals->metrics[GPM_GPU_TIME], &count);
    int64_t operations = 0;
    for (size_t i = 0; i < count; i++)
        operations += rows[i].count;
    return totals->untimed_gpu.count > operations / 100 ||
           gpm_names_metadata(totals->names, GPM_METADATA_PAUSED) ||
           gpm_totals_has_feature(totals, GPM_PROVIDES_GPU_COUNTERS | GPM_PROVIDES_PC_SAMPLES);
}

void gpm_print_caveats(struct gpm_totals *totals)
{
    print_gpu_stop(&totals->gpu_stopped_ns);
    if (totals->gpu_sharers)
        gpm_print_line("GPU times may be too high: %" PRId64 " ranks take turns on shared GPUs",
                       totals->gpu_sharers);
    print_never_timed(totals);
    if (totals->gpu_ns.error.is_estimate || totals->mpi_ns.error.is_estimate)
        gpm_print_line("~ marks a time that is estimated from a sample, and +- its 95%% interval");
    if (totals->untimed_gpu.ranks)
        gpm_print_line("GPU operations counted but not timed: %" PRId64 " on %s",
                       totals->untimed_gpu.count, format_ranks(&totals->untimed_gpu).text);
    if (totals->untimed_gpu.ranks && !totals->names->run.complete)
        gpm_print_line("  if they were still running, copies, memsets and graphs launched after "
                       "those are missing");
    print_open_nodes(totals);
    if (gpm_names_metadata(totals->names, GPM_METADATA_PAUSED))
        gpm_print_line("The program paused measuring for part of the run");
    const char *changed = gpm_names_metadata(totals->names, GPM_METADATA_CHANGED_MODULE);
    if (changed)
        gpm_print_line("%s has changed since the run began, so its code has no names",
                       gpm_format_name(basename(changed), GPM_NAME_WIDTH).text);
    print_collectors(totals);
}

void gpm_print_warnings(struct gpm_totals *totals)
{
    size_t count = SIZE_MAX, printed = 0;
    const struct gpm_rank_stats *rows =
        gpm_stats_table_top(&totals->metrics[GPM_WARNING_PRINTED], &count);
    for (const struct gpm_rank_stats *row = rows; row < rows + count && printed < MAX_WARNINGS;
         row++) {
        if (!row->max) {
            gpm_log("%s (%s)", gpm_names_text(totals->names, row->key.text),
                    format_ranks(row).text);
            printed++;
        }
    }
}
