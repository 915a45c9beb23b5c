/* The summary that a run leaves on stderr: its title, its times, and the order of its other
 * parts. For the main thread only. Errors of stderr are ignored. */
#ifndef GPM_WRITERS_SUMMARY_PRINT_H
#define GPM_WRITERS_SUMMARY_PRINT_H

#include "writers/blame/table.h"
#include "writers/summary/last_seen.h"
#include "writers/totals.h"

/* The totals and the blame must be finished. The totals' entries get reordered. */
void gpm_print_summary(struct gpm_totals *totals, const struct gpm_blame *blame,
                       const struct gpm_last_seen *last_seen);

#endif
