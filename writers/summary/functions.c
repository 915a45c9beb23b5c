#include "writers/summary/functions.h"

#include "writers/samples/frames.h"
#include "writers/summary/table.h"

#include <stdio.h>
#include <string.h>

enum { MAX_FUNCTIONS = 5, LEAST_SAMPLES = 10 };

static bool is_worth_a_line(const struct gpm_function_times *times,
                            const struct gpm_rank_stats *row)
{
    return row->count >= LEAST_SAMPLES && row->sum >= times->all_ns / 100;
}

/* A library's function with no symbol goes by its file. */
static struct gpm_short_text format_callee(const struct gpm_name_tables *names, int64_t callee)
{
    struct gpm_short_text text = gpm_format_function_row(names, callee);
    char *offset = strstr(text.text, "+0x");
    if (offset)
        *offset = '\0';
    return text;
}

void gpm_print_functions(struct gpm_totals *all)
{
    struct gpm_sample_totals *totals = &all->sampled;
    struct gpm_function_times *work = &totals->work;
    size_t count = MAX_FUNCTIONS, printed = 0;
    const struct gpm_rank_stats *rows = gpm_stats_table_top(&work->functions, &count);
    for (const struct gpm_rank_stats *row = rows; row < rows + count; row++) {
        if (!is_worth_a_line(work, row))
            continue;
        if (!printed++)
            gpm_print_heading(work->main_ns < 0.95 * work->all_ns
                                  ? "Functions (sampled), summed over threads"
                                  : "Functions (sampled)",
                              "samples", gpm_format_time);
        struct gpm_rank_stats of_all_ranks = *row;
        of_all_ranks.ranks = totals->ranks;
        /* Only a name that is too long without its namespaces needs a line of its own. */
        struct gpm_short_text text =
            gpm_format_function_label(totals->names, row->key.function, GPM_NAME_COLUMN);
        if (strstr(text.text, "..."))
            text = gpm_format_function_label(totals->names, row->key.function, GPM_NAME_LINE);
        gpm_print_cells(all, text.text, &of_all_ranks, gpm_format_time);
        const int64_t callee = gpm_main_neighbour(&work->callees, row);
        const int64_t caller = gpm_main_neighbour(&work->named_callers, row);
        if (caller >= 0)
            fprintf(stderr, "  (under %s)", gpm_format_function_row(totals->names, caller).text);
        else if (callee >= 0)
            fprintf(stderr, "  (mostly in %s)", format_callee(totals->names, callee).text);
        fputc('\n', stderr);
    }
}

void gpm_print_most_idle(struct gpm_sample_totals *totals)
{
    size_t count = 1;
    const struct gpm_rank_stats *row = gpm_stats_table_top(&totals->idle.functions, &count);
    if (!count || !is_worth_a_line(&totals->idle, row))
        return;
    fprintf(stderr, "  most idle: %s in ",
            gpm_format_time((int64_t)(row->sum / totals->ranks)).text);
    const int64_t callee = gpm_main_neighbour(&totals->idle.callees, row);
    if (callee >= 0)
        fprintf(stderr, "%s from ", format_callee(totals->names, callee).text);
    gpm_print_line(
        "%s", gpm_format_function_label(totals->names, row->key.function, GPM_NAME_WIDTH).text);
}
