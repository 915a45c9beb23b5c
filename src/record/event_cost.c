#include "src/record/event_cost.h"

#include "src/base/isolation.h"
#include "src/base/timeout.h"
#include "src/journal/journal.h"

#include <time.h>

enum {
    /* The interval between samples grows with the calls so far, since the first ones make nodes and
     * cost far more than the rest. */
    CALLS_PER_INTERVAL = 64,
    LONGEST_INTERVAL = 1024,
    /* In clock reads, which makes about a millisecond: the most that one sample may stand for. A
     * sample in which the thread lost its core would otherwise outweigh all others. */
    HEAVIEST_SAMPLE = 100000,
};

int64_t gpm_clock_read_ticks;
static int64_t host_ticks, own_threads_ns, other_ns;

void gpm_event_cost_start(void)
{
    enum { TRIES = 4, READS = 64 };
    uint64_t fastest = UINT64_MAX;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        uint64_t start = gpm_clock_ticks(), end = start;
        for (int read = 0; read < READS; read++)
            end = gpm_clock_ticks();
        fastest = GPM_MIN(fastest, end - start);
    }
    gpm_clock_read_ticks = (int64_t)((fastest + READS / 2) / READS);
}

void gpm_hook_sample_add(struct gpm_thread *thread, int64_t ticks)
{
    struct gpm_hook_samples *samples = &thread->hook_samples;
    const int64_t calls = samples->interval + 1;
    const int64_t heaviest = HEAVIEST_SAMPLE * GPM_MAX(gpm_clock_read_ticks, 1);
    gpm_event_cost_add_ticks(GPM_MIN(ticks * calls, heaviest));
    samples->calls += calls;
    const int64_t longest = GPM_MIN(samples->calls / CALLS_PER_INTERVAL, LONGEST_INTERVAL);
    samples->countdown = samples->interval = gpm_thread_random(thread, (int32_t)longest);
}

void gpm_event_cost_add_ticks(int64_t ticks)
{
    GPM_ADD(host_ticks, ticks);
}

void gpm_event_cost_add_own_thread(int64_t *counted_ns)
{
    struct timespec used;
    if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) != 0)
        return;
    const int64_t ns = used.tv_sec * GPM_SECOND + used.tv_nsec;
    GPM_ADD(own_threads_ns, ns - *counted_ns);
    *counted_ns = ns;
}

void gpm_event_cost_add_ns(int64_t ns)
{
    GPM_ADD(other_ns, ns);
}

int64_t gpm_event_cost_of_host_ns(void)
{
    const int64_t ticks = GPM_LOAD(host_ticks);
    return gpm_ticks_to_ns((uint64_t)GPM_MAX(ticks, 0)) + GPM_LOAD(own_threads_ns);
}

void gpm_event_cost_publish(void)
{
    GPM_STORE(gpm_journal_header()->cost_ns,
              gpm_event_cost_of_host_ns() + GPM_LOAD(other_ns) + gpm_isolated_ns());
}
