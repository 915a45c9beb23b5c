/* Chooses which launches of one class are timed: one in each stretch of consecutive launches.
 *
 * A stretch's size is a power of two, and is such that its launches take about the target time on
 * the GPU. So long kernels are always timed. The place in the stretch comes from a hash of the
 * launch's number: it cannot alias with a loop, and ranks that do the same work pay for the same
 * launches. One thread owns a sampler. There is no floating point, which would raise the program's
 * flags. */
#ifndef GPM_DEVICE_LAUNCH_SAMPLER_H
#define GPM_DEVICE_LAUNCH_SAMPLER_H

#include "src/base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* All zero but for the seed, to begin with. */
struct gpm_launch_sampler {
    uint64_t next;           /* the number of the next launch */
    uint64_t chosen;         /* the number of the stretch's timed launch */
    uint64_t end;            /* the number of the next stretch's first launch */
    uint64_t deadline;       /* in ticks; the stretch ends then, however few launches it has had */
    uint64_t first, started; /* the stretch's first launch: its number, and its ticks */
    uint64_t seed;           /* the same on all ranks */
};

struct gpm_sampling_target {
    uint64_t gpu_ns;        /* that one timed launch should stand for */
    uint64_t longest_ticks; /* that a stretch should last */
};

GPM_HOT bool gpm_launch_sampler_needs_stretch(const struct gpm_launch_sampler *sampler,
                                              uint64_t now)
{
    return sampler->next >= sampler->end || now >= sampler->deadline;
}

/* `launch_ns` is the root mean square of the class's times, or 0 if there are none yet. */
void gpm_launch_sampler_begin_stretch(struct gpm_launch_sampler *sampler,
                                      struct gpm_sampling_target target, uint64_t launch_ns,
                                      uint64_t now);

/* Counts a launch. Returns the size of its stretch if it is the one to time, and else 0. */
GPM_HOT int64_t gpm_launch_sampler_count(struct gpm_launch_sampler *sampler)
{
    return sampler->next++ == sampler->chosen ? (int64_t)(sampler->end - sampler->first) : 0;
}

#endif
