/* The rows of the rank that is streaming by, as far as blame needs them, and what follows from
 * them alone. For the main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_BLAME_RANK_ROWS_H
#define GPM_WRITERS_BLAME_RANK_ROWS_H

#include "writers/waits.h"

struct gpm_rank_rows {
    const struct gpm_name_tables *names;
    struct gpm_ranks_row rank; /* its `rank` is -1 until that row has come */
    bool has_rows, is_paused;  /* of the whole run */
    int64_t runnable_ns;       /* of the main thread */
    /* Each is in order of node, but for the samples. */
    struct gpm_array timings, message_sizes, peer_waits;
    struct gpm_array samples; /* of the main thread */
};

void gpm_rank_rows_init(struct gpm_rank_rows *rows, const struct gpm_name_tables *names);
/* Takes a row of any GPM_BY_RANK table. */
void gpm_rank_rows_add(struct gpm_rank_rows *rows, enum gpm_table table, const void *row);
void gpm_rank_rows_reset(struct gpm_rank_rows *rows);

/* The rows for a node, in one of the arrays that are in order of node. Returns how many. */
size_t gpm_rows_of_node(const struct gpm_array *rows, int64_t node, size_t *first);

/* Whether the node communicates or polls. */
bool gpm_is_communication(const struct gpm_name_tables *names, int64_t node);
/* For a row of such a node. */
struct gpm_rank_calls gpm_rank_calls_of(const struct gpm_rank_rows *rows,
                                        const struct gpm_timings_row *timing);

#endif
