/* The sums over the sampled ranks from which the summary takes the split of the run's time and the
 * top functions. Rows must arrive in order of rank. For the main thread only. Running out of memory
 * is fatal. */
#ifndef GPM_WRITERS_SAMPLES_SAMPLE_TOTALS_H
#define GPM_WRITERS_SAMPLES_SAMPLE_TOTALS_H

#include "writers/name_tables.h"
#include "writers/rank_stats.h"

/* Nanoseconds on the main thread, as measured. */
struct gpm_measured_times {
    double wall, mpi, runnable;
    double mpi_io;      /* the part of mpi in MPI_File_* */
    double device_wait; /* in blocking GPU calls outside MPI */
};

/* Sampled time by the function that it is charged to. */
struct gpm_function_times {
    struct gpm_stats_table functions;
    /* Both by function + 1 and that other function. */
    struct gpm_map callees, named_callers;
    double all_ns, main_ns;
};

struct gpm_sample_totals {
    const struct gpm_name_tables *names;
    int64_t ranks; /* those whose main thread was sampled */
    struct gpm_measured_times measured;
    int64_t main_samples;
    double main_ns;                           /* what those stand for */
    double unmeasured_ns[GPM_ACTIVITY_COUNT]; /* the part outside MPI and blocking GPU calls */
    struct gpm_function_times work;           /* computing and I/O, on all threads */
    struct gpm_function_times idle;           /* on the main thread */

    int64_t pending_rank; /* whose times count only if it turns out to be sampled */
    struct gpm_measured_times pending;
};

void gpm_sample_totals_init(struct gpm_sample_totals *totals, const struct gpm_name_tables *names);
/* Takes a row of any GPM_BY_RANK table. A rank's /thread_times come after its /timings. */
void gpm_sample_totals_add_row(struct gpm_sample_totals *totals, enum gpm_table table,
                               const void *row);
void gpm_sample_totals_finish(struct gpm_sample_totals *totals);

/* The one of `callees` or `named_callers` that has over half of the function's time; -1 for none.
 */
int64_t gpm_main_neighbour(const struct gpm_map *neighbours, const struct gpm_rank_stats *function);

#endif
