/* Streaming statistics of a value over the ranks (least, greatest, mean), and a hash table of
 * them. Values must arrive in order of rank, so that no memory is needed for each rank. For the
 * main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_RANK_STATS_H
#define GPM_WRITERS_RANK_STATS_H

#include "src/base/array.h"
#include "src/base/hash_map.h"
#include "writers/estimate_error.h"

struct gpm_allocation_key {
    int64_t space, label, origin;
};

struct gpm_copy_key {
    struct gpm_allocation_key from, to;
};

struct gpm_transfer_key {
    int64_t cause; /* the label of the node that caused the transfer; -1 for none */
    int64_t direction, label, attribution, origin;
};

struct gpm_collector_key {
    int64_t name, state, reason, provides;
};

/* What the statistics are about. All entries of a table use the same member. */
union gpm_stats_key {
    int64_t text, node, direction, function;
    struct gpm_allocation_key allocation;
    struct gpm_copy_key copy;
    struct gpm_transfer_key transfer;
    struct gpm_collector_key collector;
};

struct gpm_rank_stats {
    union gpm_stats_key key;
    int64_t count;   /* calls, copies or allocations, on all ranks */
    int64_t untimed; /* of the count: calls that the sum leaves out */
    int64_t bounded; /* of the count: copies that added only an upper bound to the sum */
    int64_t ranks, min, max, min_rank, max_rank;
    long double sum;
    struct gpm_estimate_error error; /* of the sum */
    int64_t pending_rank; /* the rank whose value is still being added up, + 1; 0 for none */
    int64_t pending_value;
};

/* A rank's value is the sum of what is added for that rank. */
void gpm_rank_stats_add(struct gpm_rank_stats *stats, int64_t rank, int64_t value, int64_t count);
/* Takes the pending rank into the statistics. Call it before reading them. */
void gpm_rank_stats_flush(struct gpm_rank_stats *stats);
/* -1 if no rank has a value. */
int64_t gpm_rank_stats_mean(const struct gpm_rank_stats *stats);
/* The sum, plus the calls that it leaves out, at the mean of the timed calls. */
long double gpm_rank_stats_estimated_sum(const struct gpm_rank_stats *stats);

struct gpm_stats_table {
    struct gpm_array entries; /* of struct gpm_rank_stats */
    struct gpm_map index;
};

void gpm_stats_table_init(struct gpm_stats_table *table);
/* The entry for a key, which has the type of a member of gpm_stats_key. A new key gets an empty
 * entry, which may move the others. */
struct gpm_rank_stats *gpm_stats_table_entry(struct gpm_stats_table *table, const void *key,
                                             size_t key_size);
/* Flushes every entry. From then on the entries may be reordered, and none may be looked up. */
void gpm_stats_table_finish(struct gpm_stats_table *table);
/* Sorts a finished table by estimated sum, largest first, and lowers *count to its size. */
const struct gpm_rank_stats *gpm_stats_table_top(struct gpm_stats_table *table, size_t *count);

#endif
