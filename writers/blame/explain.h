/* Charges the waiting for each late rank to what that rank did, in this order:
 *
 * 1. what it did longer than the mean of its role, over the whole run;
 * 2. the same for the rank at the end of its chain of waits;
 * 3. its main work, if the ranks that waited have another role;
 * 4. what the busiest rank of each period did longer, which finds imbalance that moves;
 * 5. its waiting for a core.
 *
 * The rest has an unknown cause. For the main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_BLAME_EXPLAIN_H
#define GPM_WRITERS_BLAME_EXPLAIN_H

#include "writers/blame/debts.h"
#include "writers/blame/table.h"

/* It uses the debts up, and adds what each rank was charged to its element of `caused_ns`. */
void gpm_explain_debts(struct gpm_debts *debts, const struct gpm_rank_summaries *summaries,
                       const struct gpm_matching *matching, struct gpm_blame *blame,
                       double *caused_ns);

#endif
