#include "src/device/tracing_costs.h"

#include "src/base/clock.h"
#include "src/record/event_cost.h"

/* CUPTI works inside the driver's calls, where it cannot be timed apart from them. Its costs follow
 * the speed of the host, so they are taken as these multiples of a kernel's launch. */
static const double launches_per_callback = 0.03, launches_per_kernel_record = 0.22,
                    launches_per_copy_record = 0.8;
/* Recording its two events is this part of what a timed launch costs; reading them is the rest. */
static const double recording_part = 0.75;
/* A longer launch has loaded a module, or has waited for room in the GPU's queue. */
static const double longest_launch_ns = 50000;
/* For a program that only copies, or only launches graphs. */
static const double unmeasured_launch_ns = 3000;

/* A mean that falls at once and rises slowly, since a launch is only ever held up. */
static uint64_t typical(uint64_t so_far, uint64_t ticks)
{
    if (!so_far || ticks < so_far / 2)
        return ticks;
    return ticks > 4 * so_far ? so_far : (15 * so_far + ticks) / 16;
}

void gpm_costs_add_launch(struct gpm_call_counts *counts, uint64_t callback_ticks,
                          uint64_t driver_ticks)
{
    counts->measured_launches++;
    GPM_STORE(counts->callback_ticks, typical(counts->callback_ticks, callback_ticks));
    GPM_STORE(counts->launch_ticks, typical(counts->launch_ticks, driver_ticks));
}

/* The typical times are those of the thread that calls the driver most. */
static struct gpm_call_counts add_up_threads(void)
{
    struct gpm_call_counts sum = {0};
    uint64_t most_calls = 0;
    for (struct gpm_thread *thread = gpm_threads(); thread; thread = thread->next) {
        const struct gpm_call_counts *counts = &gpm_thread_calls(thread)->counts;
        uint64_t calls = GPM_LOAD(counts->calls), launch_ticks = GPM_LOAD(counts->launch_ticks);
        sum.calls += calls;
        sum.recorded_kernels += GPM_LOAD(counts->recorded_kernels);
        sum.recorded_copies += GPM_LOAD(counts->recorded_copies);
        sum.timing_ticks += GPM_LOAD(counts->timing_ticks);
        if (launch_ticks && calls > most_calls) {
            most_calls = calls;
            sum.launch_ticks = launch_ticks;
            sum.callback_ticks = GPM_LOAD(counts->callback_ticks);
        }
    }
    return sum;
}

struct gpm_tracing_costs gpm_costs_take(void)
{
    static struct gpm_call_counts before;
    static int64_t host_ns_before;
    static uint64_t ticks_before;
    struct gpm_call_counts now = add_up_threads();
    int64_t host_ns = gpm_event_cost_of_host_ns();
    uint64_t ticks = gpm_clock_ticks();
    double tick_ns = gpm_clock_ns_per_tick(), calls = (double)(now.calls - before.calls);
    double launch_ns = now.launch_ticks
                           ? GPM_MIN((double)now.launch_ticks * tick_ns, longest_launch_ns)
                           : unmeasured_launch_ns;
    double callback_ns = GPM_MIN((double)now.callback_ticks * tick_ns, launch_ns);
    double timing_ns = (double)(now.timing_ticks - before.timing_ticks) * tick_ns / recording_part;
    double launches =
        launches_per_callback * calls +
        launches_per_kernel_record * (double)(now.recorded_kernels - before.recorded_kernels) +
        launches_per_copy_record * (double)(now.recorded_copies - before.recorded_copies);
    double gpu_ns = launches * launch_ns + calls * callback_ns + timing_ns;
    struct gpm_tracing_costs costs = {
        .elapsed_ns = (double)(ticks - GPM_MAX(ticks_before, gpm_clock_start_ticks())) * tick_ns,
        .all_ns = gpu_ns + (double)(host_ns - host_ns_before),
        .timing_ns = timing_ns,
        .launch_ns = launch_ns,
        .has_calls = calls > 0};
    gpm_event_cost_add_ns((int64_t)gpu_ns);
    before = now;
    host_ns_before = host_ns;
    ticks_before = ticks;
    return costs;
}
