/* Computes /waits: how each communication call's time divides into waiting, latency and transfer.
 * Ranks must arrive in order. For the main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_WAITS_H
#define GPM_WRITERS_WAITS_H

#include "src/base/hash_map.h"
#include "writers/hdf5/tables.h"
#include "writers/name_tables.h"

/* One rank's calls at one node. */
struct gpm_rank_calls {
    int64_t node, group_size; /* the size is 0 unless it is a collective, and -1 if it varies */
    double calls, total_ns;
    double open_ns;    /* the part of total_ns in a call that had not ended */
    double waiting_ns; /* as far as the rank alone can tell */
    double small_part; /* of the rest, the part in calls with small messages */
    bool is_measured;  /* by the added barrier */
    bool can_block;
};

struct gpm_waits {
    const struct gpm_name_tables *names;
    struct gpm_map nodes;
};

void gpm_waits_init(struct gpm_waits *waits, const struct gpm_name_tables *names);
void gpm_waits_add_calls(struct gpm_waits *waits, int64_t rank, const struct gpm_rank_calls *calls);
/* Takes the members of a matched instance that made it at this node: their time, and how much of
 * that was waiting. It stands for `weight` instances. */
void gpm_waits_add_instance(struct gpm_waits *waits, int64_t node, double weight, double total_ns,
                            double waiting_ns);

/* The functions below are for after the last rank. */

/* The best estimate of the waiting in what was given to gpm_waits_add_calls. */
double gpm_waits_waiting_ns(const struct gpm_waits *waits, const struct gpm_rank_calls *calls);
/* Whether all ranks that called the node were in one communicator. */
bool gpm_waits_is_one_group(const struct gpm_waits *waits, int64_t node);
void gpm_waits_write(const struct gpm_waits *waits, struct gpm_hdf5_file *file);

#endif
