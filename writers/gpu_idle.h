/* Finishes each rank's rows of /gpu_idle, so that they add up to its idle time, and charges them to
 * /blame. For the main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_GPU_IDLE_H
#define GPM_WRITERS_GPU_IDLE_H

#include "writers/blame/causes.h"
#include "writers/blame/table.h"

struct gpm_gpu_idle {
    struct gpm_array rows; /* the present rank's */
    int64_t idle_ns;       /* its wall time less its GPU's busy time; -1 for unknown */
};

void gpm_gpu_idle_init(struct gpm_gpu_idle *idle);
/* Takes a row of any GPM_BY_RANK table. */
void gpm_gpu_idle_add_row(struct gpm_gpu_idle *idle, enum gpm_table table, const void *row);
/* After the last row of each rank. */
void gpm_gpu_idle_finish_rank(struct gpm_gpu_idle *idle, struct gpm_blame *blame,
                              struct gpm_blame_causes *causes, struct gpm_hdf5_file *file);

#endif
