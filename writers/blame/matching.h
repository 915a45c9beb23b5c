/* Matches the ranks' parts of each sampled collective as they stream by. The members leave such a
 * call at about the same time, so the shortest duration is the transfer, its rank came last, and
 * the others' excess is waiting. No common clock is needed.
 *
 * An instance takes memory only until its last member has come, and none for each member. One that
 * some member did not keep is left out. For the main thread only. Running out of memory is fatal.
 */
#ifndef GPM_WRITERS_BLAME_MATCHING_H
#define GPM_WRITERS_BLAME_MATCHING_H

#include "writers/blame/causes.h"
#include "writers/waits.h"

/* The waiting at a node for one rank, as an estimate for the whole run. */
struct gpm_lateness {
    int32_t node, rank;
    double ns;
};

/* How much longer than the other ranks of its role the busiest was in a cause, between one
 * collective and the next. It is summed over those ranks and over the run. */
struct gpm_period_excess {
    int32_t cause;
    double ns, variance; /* the variance is that of the samples, were there no excess */
};

struct gpm_matching {
    struct gpm_blame_causes *causes;
    struct gpm_waits *waits;
    struct gpm_map open;     /* the instances that lack members, by key */
    struct gpm_map lateness; /* by node + 1 and rank */
    struct gpm_map excess;   /* by cause + 1 */
    double imbalance_ns;     /* the same for all causes together; measured, and not sampled */
};

void gpm_matching_init(struct gpm_matching *matching, struct gpm_blame_causes *causes,
                       struct gpm_waits *waits);
/* The samples' frames must be rows of /frames. */
void gpm_matching_add(struct gpm_matching *matching, int32_t rank, int32_t role,
                      const struct gpm_sent_instance *part);
/* Frees the instances that were never completed. */
void gpm_matching_finish(struct gpm_matching *matching);

#endif
