/* Lines up the members of each NCCL communicator to find the operations that are stuck: the rows of
 * /nccl_hangs. An operation counts as stuck if a member called it at least two seconds before it
 * was last seen, and is not known to have finished it; the ends of kernels are known within one.
 *
 * Rows must arrive in order of rank and table. For the main thread only. Running out of memory is
 * fatal. */
#ifndef GPM_WRITERS_NCCL_HANGS_H
#define GPM_WRITERS_NCCL_HANGS_H

#include "src/base/hash_map.h"
#include "writers/hdf5/tables.h"
#include "writers/name_tables.h"

struct gpm_nccl_hangs {
    struct gpm_name_tables *names;
    struct gpm_array rows; /* of struct gpm_nccl_hangs_row, in order, once finished */
    int64_t wall_ns;       /* of the rank whose rows are arriving */
    /* By communicator, and then by member, number or pair of members; see nccl_hangs.c. */
    struct gpm_map members, calls, first_calls, mismatches, messages;
};

void gpm_nccl_hangs_init(struct gpm_nccl_hangs *hangs, struct gpm_name_tables *names);
/* Takes a row of any GPM_BY_RANK table. */
void gpm_nccl_hangs_add_row(struct gpm_nccl_hangs *hangs, enum gpm_table table, const void *row);
void gpm_nccl_hangs_finish(struct gpm_nccl_hangs *hangs, struct gpm_hdf5_file *file);

#endif
