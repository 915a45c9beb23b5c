#include "writers/summary/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void gpm_print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void gpm_print_heading(const char *title, const char *count_title, gpm_formatter *format)
{
    const bool is_long = strlen(title) > GPM_NAME_COLUMN + 2;
    const int count_width = is_long ? GPM_NAME_COLUMN + 11 - (int)strlen(title) : 9;
    gpm_print_line("%-*s %*s %8s %6s %8s %7s", GPM_NAME_COLUMN + 2, title, count_width, count_title,
                   "mean", format == gpm_format_time ? "% run" : "", "max", "on rank");
}

void gpm_print_cells(const struct gpm_totals *totals, const char *name,
                     const struct gpm_rank_stats *stats, gpm_formatter *format)
{
    char count[24] = "";
    if (stats->count)
        snprintf(count, sizeof count, "%" PRId64, stats->count);
    const struct gpm_short_text whole = gpm_format_name(name, GPM_NAME_LINE);
    const bool is_long = strcmp(whole.text, gpm_format_name(name, GPM_NAME_COLUMN).text) != 0;
    if (is_long)
        gpm_print_line("  %s", whole.text);
    const double share = format == gpm_format_time && totals->wall_ns.sum > 0
                             ? (double)(stats->sum / totals->wall_ns.sum)
                             : -1;
    const char *mark = stats->error.is_estimate ? "~" : "";
    char mean[24], max[24];
    snprintf(mean, sizeof mean, "%s%.20s", mark, format(gpm_rank_stats_mean(stats)).text);
    snprintf(max, sizeof max, "%s%.20s", mark, format(stats->max).text);
    fprintf(stderr, "  %s %9s %8s %6s %8s %7" PRId64,
            gpm_format_padded_name(is_long ? "" : name, GPM_NAME_COLUMN).text, count, mean,
            gpm_format_share(share).text, max, stats->max_rank);
}

void gpm_print_row(const struct gpm_totals *totals, const char *name,
                   const struct gpm_rank_stats *stats, gpm_formatter *format, const char *remark)
{
    gpm_print_cells(totals, name, stats, format);
    if (stats->error.is_estimate)
        fprintf(stderr, " %s",
                gpm_format_margin(gpm_error_margin_ns(stats->error) / (double)stats->sum).text);
    if (stats->ranks < totals->names->run.ranks)
        fprintf(stderr, "  (%" PRId64 " of %" PRIu32 " ranks)", stats->ranks,
                totals->names->run.ranks);
    if (stats->untimed > 0)
        fprintf(stderr, "  (%" PRId64 " of %" PRId64 " timed; mean of all about %s)",
                stats->count - stats->untimed, stats->count,
                format((int64_t)(gpm_rank_stats_estimated_sum(stats) / stats->ranks)).text);
    gpm_print_line("%s", remark);
}

/* The identifier in which a name first differs from another. */
static struct gpm_short_text first_difference(const char *name, const char *other)
{
    size_t at = 0;
    while (name[at] && name[at] == other[at])
        at++;
    while (at && (isalnum((unsigned char)name[at - 1]) || name[at - 1] == '_'))
        at--;
    /* A namespace says less than the name in it. */
    const char *start = name + at, *end = start;
    for (;; start = end += 2) {
        while (isalnum((unsigned char)*end) || *end == '_')
            end++;
        if (strncmp(end, "::", 2) != 0)
            break;
    }
    struct gpm_short_text result;
    snprintf(result.text, sizeof result.text, "%.*s", (int)GPM_MIN(end - start, 60), start);
    return result;
}

/* A long C++ name loses its template arguments, but for those that tell it from the other rows. */
static struct gpm_short_text row_name(const struct gpm_name_tables *names,
                                      const struct gpm_rank_stats *rows, size_t count, size_t index)
{
    const char *name = gpm_names_text(names, rows[index].key.text);
    if (strlen(name) <= GPM_NAME_COLUMN || !strchr(name, '<') || name[strlen(name) - 1] != ')')
        return gpm_format_name(name, GPM_NAME_LINE);
    const struct gpm_short_text plain = gpm_format_function(name, GPM_NAME_WIDTH);
    char telling[256] = "";
    for (size_t i = 0; i < count; i++) {
        const char *other = gpm_names_text(names, rows[i].key.text);
        if (i == index || strcmp(gpm_format_function(other, GPM_NAME_WIDTH).text, plain.text) != 0)
            continue;
        const struct gpm_short_text word = first_difference(name, other);
        const size_t length = strlen(telling);
        if (!strstr(telling, word.text))
            snprintf(telling + length, sizeof telling - length, "%.60s, ", word.text);
    }
    struct gpm_short_text result;
    snprintf(result.text, sizeof result.text, *telling ? "%.200s<%s...>" : "%.200s%s", plain.text,
             telling);
    return result;
}

void gpm_print_top_rows(struct gpm_totals *totals, enum gpm_metric metric, size_t count,
                        gpm_formatter *format)
{
    const struct gpm_rank_stats *rows = gpm_stats_table_top(&totals->metrics[metric], &count);
    for (size_t i = 0; i < count; i++)
        gpm_print_row(totals, row_name(totals->names, rows, count, i).text, &rows[i], format, "");
}
