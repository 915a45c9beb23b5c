/* The summary's lines on sampled functions. A mean is over all sampled ranks, since a rank may run
 * a function without a sample falling in it. For the main thread only. */
#ifndef GPM_WRITERS_SUMMARY_FUNCTIONS_H
#define GPM_WRITERS_SUMMARY_FUNCTIONS_H

#include "writers/totals.h"

/* Those that compute or do I/O for longest. Each prints nothing if no function has enough samples.
 */
void gpm_print_functions(struct gpm_totals *all);
void gpm_print_most_idle(struct gpm_sample_totals *totals);

#endif
