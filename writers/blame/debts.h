/* Finds for whom the ranks waited. In a matched collective that is the member that came last. In
 * other calls it is the peer, but as far as that was waiting itself, it is the rank at the end of
 * the chain of such waits. For the main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_BLAME_DEBTS_H
#define GPM_WRITERS_BLAME_DEBTS_H

#include "writers/blame/matching.h"
#include "writers/blame/rank_summaries.h"

/* The time that the ranks of one role waited at one node for one rank. */
struct gpm_debt {
    int32_t late_rank, node, waiting_role;
    double ns;
};

struct gpm_rank_chain {
    int32_t end;       /* the busiest rank that it waits for, directly or not; or itself */
    int32_t late_rank; /* for which it waited most; -1 for none */
};

struct gpm_debts {
    struct gpm_array debts;        /* the greatest first */
    struct gpm_rank_chain *chains; /* for each rank */
};

/* For a run in which at least two ranks are present. */
struct gpm_debts gpm_find_debts(const struct gpm_rank_summaries *summaries,
                                const struct gpm_matching *matching);
void gpm_debts_free(struct gpm_debts *debts);

#endif
