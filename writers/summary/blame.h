/* The summary's line for the first row of /blame. */
#ifndef GPM_WRITERS_SUMMARY_BLAME_H
#define GPM_WRITERS_SUMMARY_BLAME_H

#include "writers/blame/table.h"

/* After gpm_blame_write. It prints nothing if that row costs little of a run of this length.
 * Rows on an idle GPU are passed over unless `knows_idle_time`. */
void gpm_print_blame(const struct gpm_blame *blame, int64_t wall_ns, bool knows_idle_time);

#endif
