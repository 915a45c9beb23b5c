/* Blame for waiting, from the stream of rows to /waits, /rank_waits and the rows of /blame. Ranks
 * must arrive in order. For the main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_BLAME_WAITING_H
#define GPM_WRITERS_BLAME_WAITING_H

#include "writers/blame/matching.h"
#include "writers/blame/rank_summaries.h"
#include "writers/blame/table.h"

struct gpm_waiting {
    struct gpm_rank_rows rows;  /* of the present rank */
    struct gpm_array instances; /* likewise; of struct gpm_sent_instance */
    struct gpm_waits waits;
    struct gpm_rank_summaries summaries;
    struct gpm_matching matching;
};

void gpm_waiting_init(struct gpm_waiting *waiting, const struct gpm_name_tables *names);
/* Takes a row of any GPM_BY_RANK table. */
void gpm_waiting_add_row(struct gpm_waiting *waiting, enum gpm_table table, const void *row);
/* Its samples' frames must be rows of /frames. */
void gpm_waiting_add_instance(struct gpm_waiting *waiting,
                              const struct gpm_sent_instance *instance);
/* To be called after each rank's last row. */
void gpm_waiting_end_rank(struct gpm_waiting *waiting);
/* Appends the first two tables to the file, and gives its charges to `blame`. */
void gpm_waiting_finish(struct gpm_waiting *waiting, struct gpm_blame *blame,
                        struct gpm_hdf5_file *file);

#endif
