/* Sums /samples over the ranks, so that a reader of a large run need not read that table. For the
 * main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_SAMPLES_SAMPLE_SUMMARY_H
#define GPM_WRITERS_SAMPLES_SAMPLE_SUMMARY_H

#include "writers/hdf5/tables.h"
#include "writers/rank_stats.h"

struct gpm_sample_summary {
    struct gpm_map sums;
};

void gpm_sample_summary_init(struct gpm_sample_summary *summary);
void gpm_sample_summary_add(struct gpm_sample_summary *summary, const struct gpm_samples_row *row);
/* Writes /sample_summary, and /function_summary from `work`, a finished table of functions. */
void gpm_sample_summary_write(const struct gpm_sample_summary *summary,
                              struct gpm_stats_table *work, struct gpm_hdf5_file *file);

#endif
