/* The summary's tables on stderr, which share their columns: name, count, mean, share of the run,
 * maximum and the rank with the maximum. For the main thread only. Errors of stderr are ignored. */
#ifndef GPM_WRITERS_SUMMARY_TABLE_H
#define GPM_WRITERS_SUMMARY_TABLE_H

#include "writers/summary/text_format.h"
#include "writers/totals.h"

/* With the other columns, a row has 80. A longer name gets a line of its own. */
enum { GPM_NAME_COLUMN = 35, GPM_NAME_LINE = 78 };

/* gpm_format_time or gpm_format_bytes. */
typedef struct gpm_short_text gpm_formatter(int64_t value);

GPM_PRINTF(1) void gpm_print_line(const char *format, ...);
void gpm_print_heading(const char *title, const char *count_title, gpm_formatter *format);
/* A row without its remarks and its newline. */
void gpm_print_cells(const struct gpm_totals *totals, const char *name,
                     const struct gpm_rank_stats *stats, gpm_formatter *format);
void gpm_print_row(const struct gpm_totals *totals, const char *name,
                   const struct gpm_rank_stats *stats, gpm_formatter *format, const char *remark);
/* The largest `count` entries of a metric that is keyed by a text. */
void gpm_print_top_rows(struct gpm_totals *totals, enum gpm_metric metric, size_t count,
                        gpm_formatter *format);

#endif
