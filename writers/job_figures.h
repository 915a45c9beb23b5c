/* Fills /job_figures: the figures of the whole job that otherwise take a pass over a table with
 * many rows for each rank. With them, a reader of thousands of profiles need not open those tables.
 * For the main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_JOB_FIGURES_H
#define GPM_WRITERS_JOB_FIGURES_H

#include "writers/hdf5/tables.h"
#include "writers/totals.h"

struct gpm_job_figures {
    const struct gpm_name_tables *names;
    double sent_bytes, cpu_ns;
    int64_t gpu_memory_bytes;
    struct gpm_map energy_counters; /* by the GPU's name + 1 */
    int64_t energy_mj;
};

void gpm_job_figures_init(struct gpm_job_figures *figures, const struct gpm_name_tables *names);
/* Takes a row of any GPM_BY_RANK table. */
void gpm_job_figures_add_row(struct gpm_job_figures *figures, enum gpm_table table,
                             const void *row);
/* The totals must be finished. */
void gpm_job_figures_write(const struct gpm_job_figures *figures, const struct gpm_totals *totals,
                           struct gpm_hdf5_file *file);

#endif
