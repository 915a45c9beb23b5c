/* Records cost nothing once they are off, provided that they were on before the first context.
 * Switching them on later leaves about 0.5 us on every operation for good. So they are not used in
 * bursts: they go off once, and come back only for work that needs them. */
#include "src/device/trace_budget.h"

#include "src/base/clock.h"
#include "src/base/float_env.h"
#include "src/base/timeout.h"
#include "src/device/flusher.h"
#include "src/device/queue_model.h"
#include "src/device/status.h"
#include "src/journal/warnings.h"
#include "src/record/mode.h"

#include <pthread.h>
#include <stdlib.h>

/* Records stay on for this much time in which they cost too much, and calibration follows. */
static const int64_t first_window_ns = 2 * GPM_SECOND, calibration_ns = GPM_SECOND / 2;
/* Nothing can be saved on counting, so timed launches get only this part of the budget. */
static const double part_for_timing = 0.25;
/* A timed launch costs about as much again as the launch itself. */
static const double launches_per_timing = 1.25;

enum {
    CALIBRATION_SPEED_UP = 8,  /* so many times more launches are timed then */
    MAX_IDLE_SPEED_UP = 8,     /* a GPU that is mostly idle has up to so many times more timed */
    TARGETS_PER_STRETCH = 300, /* a stretch should last at most this multiple of the target */
};
static const double longest_target_ns = GPM_SECOND;

enum gpm_trace_phase gpm_trace_phase;
bool gpm_trace_records_should_stop;

static bool has_events;
static double budget, window_scale;
static struct gpm_sampling_target target;
static uint64_t sampled_from;
static bool were_records_required; /* since the last review */

/* Held to change the phase or to switch the records, and by a review. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool records_are_off;

/* For the flusher's thread. */
static bool can_sample;
static double elapsed_ns, cost_ns; /* of the whole run */
static double over_budget_ns;      /* since records were last required */
static double calibrated_ns;
static double target_ns; /* for sampling; see struct gpm_sampling_target */

void gpm_trace_budget_start(const struct gpm_backend *backend, double share)
{
    /* Opening takes the loader's lock. The flusher's thread may not wait for that, since a
     * library's constructor can be waiting for the flusher. */
    has_events = backend->events.open();
    budget = share;
    window_scale = getenv("GPROF_MPI_TEST_SHORT_WINDOW") ? 0.1 : 1;
    GPM_STORE(gpm_trace_phase, GPM_TRACE_RECORDS);
}

/* The target follows what timing has cost. It rises faster than it falls. */
static void steer_target(const struct gpm_tracing_costs *costs, enum gpm_trace_phase phase)
{
    double speed_up = phase == GPM_TRACE_SAMPLING ? 1 : CALIBRATION_SPEED_UP;
    double share = part_for_timing * budget;
    double on_busy_gpu_ns = launches_per_timing * costs->launch_ns / share;
    double excess = costs->timing_ns / (speed_up * share * costs->elapsed_ns);
    if (phase == GPM_TRACE_RECORDS)
        target_ns = on_busy_gpu_ns;
    else
        target_ns *= GPM_MIN((3 + excess) / 4, 2);
    target_ns = GPM_MIN(GPM_MAX(target_ns, on_busy_gpu_ns / MAX_IDLE_SPEED_UP), longest_target_ns);
}

static void publish_target(enum gpm_trace_phase phase)
{
    double ns = phase == GPM_TRACE_SAMPLING ? target_ns : target_ns / CALIBRATION_SPEED_UP;
    GPM_STORE(target.gpu_ns, (uint64_t)ns);
    GPM_STORE(target.longest_ticks, (uint64_t)(TARGETS_PER_STRETCH * ns / gpm_clock_ns_per_tick()));
}

static bool any_thread_needs_record(void)
{
    for (struct gpm_thread *thread = gpm_threads(); thread; thread = thread->next)
        if (GPM_LOAD(gpm_thread_calls(thread)->request.needs_record))
            return true;
    return false;
}

/* A pause learns no times, so it uses up neither the first window nor the calibration. */
static enum gpm_trace_phase next_phase(const struct gpm_tracing_costs *costs,
                                       enum gpm_trace_phase phase)
{
    if (gpm_mode_get() & GPM_MODE_UNMEASURED)
        return phase;
    if (phase == GPM_TRACE_RECORDS) {
        if (costs->has_calls && costs->all_ns > budget * costs->elapsed_ns)
            over_budget_ns += costs->elapsed_ns;
        calibrated_ns = 0;
        bool is_too_dear = over_budget_ns >= window_scale * (double)first_window_ns &&
                           cost_ns > budget * elapsed_ns;
        return is_too_dear && can_sample ? GPM_TRACE_CALIBRATION : phase;
    }
    calibrated_ns += costs->has_calls ? costs->elapsed_ns : 0;
    return calibrated_ns >= window_scale * (double)calibration_ns ? GPM_TRACE_SAMPLING : phase;
}

/* The records outlast the start of sampling by a review, so that every thread has seen it. */
static void review(const struct gpm_tracing_costs *costs, enum gpm_trace_phase phase)
{
    if (phase == GPM_TRACE_SAMPLING && !records_are_off && !any_thread_needs_record())
        GPM_STORE(gpm_trace_records_should_stop, true);
    if (costs->has_calls)
        steer_target(costs, phase);
    phase = next_phase(costs, phase);
    if (__atomic_exchange_n(&were_records_required, false, __ATOMIC_SEQ_CST)) {
        over_budget_ns = 0;
        phase = records_are_off ? phase : GPM_TRACE_RECORDS;
    }
    if (phase == GPM_TRACE_SAMPLING && !sampled_from)
        GPM_STORE(sampled_from, gpm_clock_ticks());
    publish_target(phase);
    GPM_STORE(gpm_trace_phase, phase);
}

void gpm_trace_budget_review(const struct gpm_tracing_costs *costs)
{
    if (!can_sample && over_budget_ns)
        can_sample = has_events && gpm_queue_model_open();
    pthread_mutex_lock(&lock);
    /* The first review covers the time before CUDA started, which is no part of the window. */
    bool is_first = !elapsed_ns;
    elapsed_ns += costs->elapsed_ns;
    cost_ns += costs->all_ns;
    if (gpm_trace_phase != GPM_TRACE_UNBOUNDED && !is_first)
        review(costs, gpm_trace_phase);
    pthread_mutex_unlock(&lock);
}

struct gpm_sampling_target gpm_trace_budget_target(void)
{
    return (struct gpm_sampling_target){GPM_LOAD(target.gpu_ns), GPM_LOAD(target.longest_ticks)};
}

uint64_t gpm_trace_budget_sampled_from(void)
{
    return GPM_LOAD(sampled_from);
}

static void switch_on(void)
{
    records_are_off = !gpm_flusher_switch_records(true);
    if (records_are_off)
        gpm_status_drop(&gpm_gpu_status, 1, "CUPTI would not switch its records on again");
}

void gpm_trace_budget_stop_records(void)
{
    GPM_PRESERVE_FLOAT_ENV;
    pthread_mutex_lock(&lock);
    if (gpm_trace_records_should_stop && gpm_trace_phase == GPM_TRACE_SAMPLING) {
        records_are_off = gpm_flusher_switch_records(false);
        if (!records_are_off) {
            gpm_warn("GPROF_MPI_BUDGET has no effect: CUPTI would not switch its records off");
            GPM_STORE(gpm_trace_phase, GPM_TRACE_UNBOUNDED);
            switch_on(); /* some kinds may have gone off */
        }
    }
    GPM_STORE(gpm_trace_records_should_stop, false);
    pthread_mutex_unlock(&lock);
}

void gpm_trace_budget_require_records(void)
{
    if (!GPM_LOAD(were_records_required))
        __atomic_store_n(&were_records_required, true, __ATOMIC_SEQ_CST);
    if (GPM_LOAD(gpm_trace_phase) <= GPM_TRACE_RECORDS)
        return;
    GPM_PRESERVE_FLOAT_ENV;
    pthread_mutex_lock(&lock);
    if (records_are_off)
        switch_on();
    GPM_STORE(gpm_trace_records_should_stop, false);
    if (!records_are_off && gpm_trace_phase != GPM_TRACE_UNBOUNDED)
        GPM_STORE(gpm_trace_phase, GPM_TRACE_RECORDS);
    pthread_mutex_unlock(&lock);
}
