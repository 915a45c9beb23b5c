/* What the writer prints about the limits of a profile: untimed calls, open nodes, collectors
 * that did not run, and warnings. For the main thread only. Errors of stderr are ignored. */
#ifndef GPM_WRITERS_SUMMARY_CAVEATS_H
#define GPM_WRITERS_SUMMARY_CAVEATS_H

#include "writers/totals.h"

/* Whether GPU work ran that has neither a time nor an estimate, and so would pass for idle time.
 * analysis/work.py has the report's test. */
bool gpm_may_lack_gpu_work(struct gpm_totals *totals);
/* The last lines of the summary. */
void gpm_print_caveats(struct gpm_totals *totals);
/* The warnings that no rank has printed, each once. */
void gpm_print_warnings(struct gpm_totals *totals);

#endif
