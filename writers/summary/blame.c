#include "writers/summary/blame.h"

#include "writers/summary/text_format.h"

#include <inttypes.h>
#include <stdio.h>

enum { LEAST_PERCENT = 2 };

/* The cause's name in the file, unless that is no plain word. */
static const char *phrase_for(int64_t cause)
{
    static const char *const phrases[] = {[GPM_DELAY_UNKNOWN] = "no known cause",
                                          [GPM_DELAY_IO] = "I/O",
                                          [GPM_DELAY_NO_CPU] = "lack of a core",
                                          [GPM_DELAY_IDLE] = "sleeping",
                                          [GPM_DELAY_GPU_WORK] = "GPU work",
                                          [GPM_DELAY_BLOCKING_COPY] = "blocking copies",
                                          [GPM_DELAY_FENCE] = "fences",
                                          [GPM_DELAY_MPI] = "communication",
                                          [GPM_DELAY_STARTUP] = "start-up",
                                          [GPM_DELAY_TOOL] = "gprof_mpi's own work",
                                          [GPM_DELAY_QUEUED] = "events or other processes"};
    return (size_t)cause < GPM_COUNT(phrases) && phrases[cause]
               ? phrases[cause]
               : gpm_enums[GPM_TYPE_DELAY].names[cause];
}

static void print_late_ranks(const struct gpm_blame_row *row)
{
    if (row->late_rank_cost_ns >= row->cost_ns / 4 * 3)
        fprintf(stderr, " on rank %" PRId64, row->late_rank);
    else
        fprintf(stderr, " on %" PRId64 " ranks, most on rank %" PRId64, row->ranks, row->late_rank);
    if (row->late_role != row->waiting_role)
        fputs(" (another role)", stderr);
}

static void print_place(const struct gpm_name_tables *names, const struct gpm_blame_row *row)
{
    const bool is_unknown = row->cause == GPM_DELAY_UNKNOWN;
    const int64_t node = is_unknown && row->node < 0 ? row->waiting_node : row->node;
    if (row->function >= 0)
        fprintf(stderr, " in %s",
                gpm_format_function_label(names, row->function, GPM_NAME_WIDTH).text);
    if (node >= 0)
        fprintf(stderr, "%s %s",
                row->function >= 0 ? " under"
                : is_unknown       ? ", mostly in"
                                   : " in",
                gpm_format_string(names, gpm_names_node(names, node)->label, GPM_NAME_WIDTH).text);
}

void gpm_print_blame(const struct gpm_blame *blame, int64_t wall_ns, bool knows_idle_time)
{
    const struct gpm_name_tables *names = blame->names;
    const struct gpm_blame_row *row = blame->rows.items;
    size_t left = blame->rows.count;
    for (; left && row->loss == GPM_LOSS_GPU_IDLE && !knows_idle_time; left--)
        row++;
    if (!left || wall_ns <= 0)
        return;
    const int64_t mean_ns = row->cost_ns / GPM_MAX(names->run.ranks - names->missing_ranks, 1U);
    const double percent = 100 * (double)mean_ns / (double)wall_ns;
    if (percent < LEAST_PERCENT)
        return;
    const bool is_waiting = row->loss == GPM_LOSS_WAITING;
    fprintf(stderr, "Blame: %s ~%s (%.0f%%) for %s", is_waiting ? "ranks wait" : "GPUs idle",
            gpm_format_time(mean_ns).text, percent, phrase_for(row->cause));
    print_place(names, row);
    if (is_waiting && row->cause != GPM_DELAY_UNKNOWN)
        print_late_ranks(row);
    fputc('\n', stderr);
}
