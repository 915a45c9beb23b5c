#include "src/device/gap_causes.h"

#include "src/device/blocking_calls.h"
#include "src/device/idle_rows.h"
#include "src/journal/journal.h"
#include "src/record/mode.h"

enum {
    LAUNCH_LATENCY_NS = 20000, /* the most from a launch until an idle GPU starts on it */
    CLOCK_ERROR_NS = 5000,     /* between the host's times and the GPU's */
    LONG_HOST_NS = 100000,     /* between two launches; less is the cost of launching */
    OLD_CREDIT_NS = 100000000,
    CALLS_TO_SEARCH = 8
};

static uint64_t next_call;             /* the first that has not been passed */
static struct gpm_blocking_call last;  /* the last that was passed */
static struct gpm_blocking_call drain; /* the last that let the GPU run out of work */
/* Without the calls that drained the GPU, the host would be ahead by the time that they waited for
 * it. So that much of the short gaps that follow is their doing. */
static uint64_t credit;
static uint64_t credited_until;

/* The part of a gap that lies before the launch, or within its latency: the host was late. */
struct late_time {
    const struct gpm_gap *gap;
    uint64_t at, end; /* what is still to be charged */
};

uint64_t gpm_ticks_in(int64_t ns)
{
    return (uint64_t)((double)ns / gpm_tick_ns(gpm_journal_header()));
}

static void charge(struct late_time *late, enum gpm_delay cause, gpm_ref node, uint64_t until)
{
    until = GPM_MIN(until, late->end);
    if (late->at < until) {
        gpm_idle_charge(cause, node, until - late->at, late->gap->is_estimate);
        late->at = until;
    }
}

/* For a time in no blocking call. */
static void charge_host(struct late_time *late, uint64_t until)
{
    const struct gpm_gap *gap = late->gap;
    until = GPM_MIN(until, late->end);
    const uint64_t host_end = gap->launch ? GPM_MIN(gap->launch, until) : until;
    if (late->at + gpm_ticks_in(LONG_HOST_NS) < host_end) {
        gpm_idle_charge_host(gap->root, gap->node, (struct gpm_tick_window){late->at, host_end},
                             gap->is_estimate);
        late->at = host_end;
        credit = 0;
    }
    if (late->at < until && drain.root == gap->root) {
        const uint64_t used = GPM_MIN(until - late->at, credit);
        charge(late, drain.cause, drain.node, late->at + used);
        credit -= used;
    }
    charge(late, GPM_DELAY_LAUNCHING, gap->node, until);
}

static bool is_driver_call(gpm_ref node)
{
    return (((const struct gpm_node *)gpm_journal_at(node))->tag & GPM_TAG_KIND) == GPM_CUDA_API;
}

/* A deep copy is several driver calls, and so is an asynchronous copy with its synchronisation. */
static void join_to_last_copy(struct gpm_blocking_call *call)
{
    if (last.cause != GPM_DELAY_BLOCKING_COPY || last.root != call->root ||
        last.end + gpm_ticks_in(LAUNCH_LATENCY_NS) < call->start)
        return;
    if (call->cause == GPM_DELAY_FENCE && is_driver_call(call->node) && is_driver_call(last.node)) {
        call->cause = last.cause;
        call->node = last.node;
    }
    if (call->node == last.node && !is_driver_call(call->node))
        call->start = last.end;
}

static void charge_call(struct late_time *late, const struct gpm_blocking_call *call)
{
    const uint64_t gap_start = late->gap->start;
    if ((late->gap->root && call->root != late->gap->root) ||
        call->end + gpm_ticks_in(CLOCK_ERROR_NS) < gap_start || call->start >= late->end)
        return;
    charge_host(late, call->start);
    charge(late, call->cause, call->node, call->end);
    const uint64_t waited_from = GPM_MAX(call->start, credited_until);
    const uint64_t waited_until = GPM_MIN(call->end, gap_start);
    credit = GPM_MIN(credit, gpm_ticks_in(OLD_CREDIT_NS));
    if (waited_from < waited_until)
        credit += waited_until - waited_from;
    drain = *call;
}

/* Returns false if calls of that time may have been overwritten. */
static bool charge_calls(struct late_time *late)
{
    static bool has_lost_calls;
    struct gpm_blocking_call call;
    enum gpm_call_lookup lookup;
    for (; (lookup = gpm_blocking_call_read(next_call, &call)) != GPM_CALL_NOT_YET; next_call++) {
        if (lookup == GPM_CALL_OVERWRITTEN) {
            has_lost_calls = true;
            continue;
        }
        if (call.end > late->end)
            break;
        has_lost_calls = false;
        join_to_last_copy(&call);
        charge_call(late, &call);
        last = call;
    }
    /* The call that launched a copy returns only after the gap. */
    for (uint64_t number = next_call; number < next_call + CALLS_TO_SEARCH &&
                                      gpm_blocking_call_read(number, &call) == GPM_CALL_FOUND;
         number++) {
        if (call.root == late->gap->root) {
            join_to_last_copy(&call);
            charge_call(late, &call);
            break;
        }
    }
    return !has_lost_calls;
}

void gpm_gap_charge(const struct gpm_gap *gap)
{
    struct late_time late = {.gap = gap, .at = gap->start, .end = gap->end};
    if (gpm_was_paused(gap->start + (gap->end - gap->start) / 2))
        return;
    if (gap->launch)
        late.end = GPM_MIN(gap->end, gap->launch + gpm_ticks_in(LAUNCH_LATENCY_NS));
    if (late.at < late.end) {
        if (charge_calls(&late))
            charge_host(&late, late.end);
        else
            charge(&late, GPM_DELAY_UNKNOWN, 0, late.end);
        credited_until = late.end;
    }
    late.end = gap->end;
    /* The driver loads a kernel's code during its first launch. */
    charge(&late, gap->ends_with_new_kernel ? GPM_DELAY_STARTUP : GPM_DELAY_QUEUED, 0, gap->end);
}
