/* What is kept of each rank until all have streamed by: its longest waits, and the causes on which
 * it spent most time. The more ranks there are, the less is kept of each. For the main thread only.
 * Running out of memory is fatal. */
#ifndef GPM_WRITERS_BLAME_RANK_SUMMARIES_H
#define GPM_WRITERS_BLAME_RANK_SUMMARIES_H

#include "writers/blame/causes.h"
#include "writers/blame/roles.h"

/* As a peer: whichever member of a collective came last. */
enum { GPM_LAST_MEMBER = -2 };

/* With GPM_LAST_MEMBER, the waiting is known only once all instances are matched. */
struct gpm_kept_wait {
    int32_t node, peer;
    float waiting_ns;
    float calls, total_ns, small_part, main_part; /* as in struct gpm_rank_calls */
};

struct gpm_kept_time {
    int32_t cause;
    float ns;
    float sample_ns; /* what a sample of it stands for; 0 if it was measured */
    float excess_ns; /* for whoever explains the waiting */
};

struct gpm_rank_summary {
    bool is_present, has_started_mpi;
    int32_t role;
    double length_ns; /* its wall time, less starting MPI */
    double runnable_ns;
    double waiting_ns, polling_ns, latency_ns, transfer_ns;
    size_t first_wait, waits, first_time, times; /* its parts of the two arrays */
};

struct gpm_rank_summaries {
    const struct gpm_name_tables *names;
    struct gpm_blame_causes causes;
    struct gpm_roles roles;
    struct gpm_rank_summary *ranks;
    struct gpm_array waits, times;
    struct gpm_map role_times; /* sums over all of a role's ranks, by role + 1 and cause */
};

void gpm_summaries_init(struct gpm_rank_summaries *summaries, const struct gpm_name_tables *names);
/* Also gives the rank's calls to `waits`. It changes the samples in `rows`. */
const struct gpm_rank_summary *gpm_summaries_add(struct gpm_rank_summaries *summaries,
                                                 struct gpm_rank_rows *rows,
                                                 struct gpm_waits *waits);
/* After the last rank: settles the waiting in collectives. */
void gpm_summaries_finish(struct gpm_rank_summaries *summaries, const struct gpm_waits *waits);

/* The mean time of the ranks of a role in a cause. */
double gpm_role_mean_ns(const struct gpm_rank_summaries *summaries, int32_t role, int32_t cause);

static inline struct gpm_kept_wait *gpm_waits_of(const struct gpm_rank_summaries *summaries,
                                                 const struct gpm_rank_summary *rank)
{
    return rank->waits ? gpm_array_at(&summaries->waits, rank->first_wait) : NULL;
}

static inline struct gpm_kept_time *gpm_times_of(const struct gpm_rank_summaries *summaries,
                                                 const struct gpm_rank_summary *rank)
{
    return rank->times ? gpm_array_at(&summaries->times, rank->first_time) : NULL;
}

#endif
