/* How the main threads' wall time divides. MPI calls and blocking GPU calls are measured, and the
 * samples outside them divide the rest. */
#ifndef GPM_WRITERS_SUMMARY_TIME_SPLIT_H
#define GPM_WRITERS_SUMMARY_TIME_SPLIT_H

#include "writers/samples/sample_totals.h"

enum gpm_part {
    GPM_PART_COMPUTING,
    GPM_PART_MPI,
    GPM_PART_GPU_WAIT,
    GPM_PART_IO,
    GPM_PART_IDLE,
    GPM_PART_THREAD_WAIT,
    GPM_PART_CORE_WAIT,
    GPM_PART_PROFILING,
    GPM_PART_NOT_SAMPLED,
    GPM_PART_COUNT
};

struct gpm_time_split {
    int percent[GPM_PART_COUNT];    /* they add up to 100 */
    double mean_ns[GPM_PART_COUNT]; /* of a sampled rank */
};

/* False if there are too few samples. */
bool gpm_time_split(const struct gpm_sample_totals *totals, struct gpm_time_split *split);
/* `communication` is the title of GPM_PART_MPI. */
void gpm_print_time_split(const struct gpm_time_split *split, const char *communication);

#endif
