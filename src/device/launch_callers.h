/* Samples the Python lines that launch kernels, for /launch_callers.
 *
 * A kernel's launches are cut into stretches. One at random of each is timed and has its caller
 * read, and stands for the rest. Stretches are about equal in GPU time, which bounds the rate. */
#ifndef GPM_DEVICE_LAUNCH_CALLERS_H
#define GPM_DEVICE_LAUNCH_CALLERS_H

#include "src/base/interval_union.h"
#include "src/record/thread_state.h"

/* In a cookie of timed_launches.h: it is for gpm_launch_caller_add_time. */
#define GPM_CALLER_COOKIE (UINT64_C(1) << 63)

/* These two are for the launching thread, before the launch is counted. */
GPM_HOT bool gpm_launch_caller_is_due(const struct gpm_node *kernel)
{
    return kernel->untimed >= kernel->next_caller_sample;
}

void gpm_launch_caller_sample(struct gpm_thread *thread, struct gpm_node *kernel);

/* Under tracing.c's records lock. */
void gpm_launch_caller_add_time(uint64_t cookie, gpm_ref kernel, struct gpm_interval ticks);

#endif
