#include "writers/summary/time_split.h"

#include <math.h>
#include <stdio.h>

/* With fewer, the standard error of a part can exceed 7 points. */
enum { LEAST_SAMPLES = 50 };

/* Below this share of the wall time, a minor part goes to the others. */
static const double least_minor_share = 0.02;

static const enum gpm_part part_of_activity[GPM_ACTIVITY_COUNT] = {
    [GPM_COMPUTING] = GPM_PART_COMPUTING,          [GPM_COMMUNICATING] = GPM_PART_MPI,
    [GPM_AWAITING_DEVICE] = GPM_PART_GPU_WAIT,     [GPM_DOING_IO] = GPM_PART_IO,
    [GPM_AWAITING_THREADS] = GPM_PART_THREAD_WAIT, [GPM_IDLE] = GPM_PART_IDLE,
    [GPM_PROFILING] = GPM_PART_PROFILING};

static double sum_of(const double parts[GPM_PART_COUNT])
{
    double sum = 0;
    for (size_t part = 0; part < GPM_PART_COUNT; part++)
        sum += parts[part];
    return sum;
}

static void drop_minor_parts(double parts[GPM_PART_COUNT], double wall)
{
    for (size_t part = GPM_PART_THREAD_WAIT; part < GPM_PART_COUNT; part++)
        if (parts[part] < least_minor_share * wall)
            parts[part] = 0;
}

static void divide_wall_time(const struct gpm_sample_totals *totals, double parts[GPM_PART_COUNT])
{
    const struct gpm_measured_times *measured = &totals->measured;
    double sampled[GPM_PART_COUNT] = {0};
    for (size_t activity = 0; activity < GPM_ACTIVITY_COUNT; activity++)
        sampled[part_of_activity[activity]] += totals->unmeasured_ns[activity];

    /* No sample falls in a wait for a core or a pause. Of the time that the samples miss, only so
     * much can lie outside the measured calls as the samples there leave open. */
    double rest = fmax(measured->wall - measured->mpi - measured->device_wait, 0);
    const double gap = fmax(rest - sum_of(sampled), 0);
    parts[GPM_PART_NOT_SAMPLED] =
        fmin(gap, fmax(measured->wall - totals->main_ns - measured->runnable, 0));
    parts[GPM_PART_CORE_WAIT] = fmin(gap - parts[GPM_PART_NOT_SAMPLED], measured->runnable);
    drop_minor_parts(parts, measured->wall);
    drop_minor_parts(sampled, measured->wall);

    rest -= sum_of(parts);
    const double sampled_ns = sum_of(sampled);
    for (size_t part = 0; sampled_ns > 0 && part < GPM_PART_COUNT; part++)
        parts[part] += rest * sampled[part] / sampled_ns;
    if (sampled_ns <= 0)
        parts[GPM_PART_NOT_SAMPLED] += rest;

    const double mpi_io = fmin(measured->mpi_io, measured->mpi);
    parts[GPM_PART_MPI] += measured->mpi - mpi_io;
    parts[GPM_PART_IO] += mpi_io;
    parts[GPM_PART_GPU_WAIT] += measured->device_wait;
}

/* By the largest remainder method. */
static void round_to_percent(const double parts[GPM_PART_COUNT], int percent[GPM_PART_COUNT])
{
    double remainders[GPM_PART_COUNT];
    int left = 100;
    for (size_t part = 0; part < GPM_PART_COUNT; part++) {
        const double exact = 100 * parts[part] / sum_of(parts);
        left -= percent[part] = (int)exact;
        remainders[part] = exact - percent[part];
    }
    for (; left > 0; left--) {
        size_t largest = 0;
        for (size_t part = 1; part < GPM_PART_COUNT; part++)
            if (remainders[part] > remainders[largest])
                largest = part;
        percent[largest]++;
        remainders[largest] = -1;
    }
}

bool gpm_time_split(const struct gpm_sample_totals *totals, struct gpm_time_split *split)
{
    double parts[GPM_PART_COUNT] = {0};
    if (totals->main_samples < LEAST_SAMPLES || totals->measured.wall <= 0)
        return false;
    divide_wall_time(totals, parts);
    round_to_percent(parts, split->percent);
    for (size_t part = 0; part < GPM_PART_COUNT; part++)
        split->mean_ns[part] = parts[part] / (double)GPM_MAX(totals->ranks, 1);
    return true;
}

void gpm_print_time_split(const struct gpm_time_split *split, const char *communication)
{
    static const char *const titles[GPM_PART_COUNT] = {[GPM_PART_COMPUTING] = "computing",
                                                       [GPM_PART_GPU_WAIT] = "waiting for the GPU",
                                                       [GPM_PART_IO] = "I/O",
                                                       [GPM_PART_IDLE] = "idle",
                                                       [GPM_PART_THREAD_WAIT] =
                                                           "waiting for threads",
                                                       [GPM_PART_CORE_WAIT] = "waiting for a core",
                                                       [GPM_PART_PROFILING] = "in gprof_mpi",
                                                       [GPM_PART_NOT_SAMPLED] = "not sampled"};
    const char *before = "Time (sampled):";
    for (size_t part = 0; part < GPM_PART_COUNT; part++) {
        if (split->percent[part]) {
            fprintf(stderr, "%s %d%% %s", before, split->percent[part],
                    part == GPM_PART_MPI ? communication : titles[part]);
            before = ",";
        }
    }
    fputc('\n', stderr);
}
