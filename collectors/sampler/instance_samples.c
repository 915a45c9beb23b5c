#include "collectors/sampler/instance_samples.h"

#include "src/base/scramble.h"
#include "src/format/limits.h"
#include "src/record/instances.h"

#include <string.h>

enum { HISTORY = 2048 };
_Static_assert(GPM_MAX_SAMPLE_ENTRIES <= UINT16_MAX, "an instance has 16 bits for a sample");

/* In order of time. */
static struct past_sample {
    uint64_t ticks;
    int64_t time_ns;
    uint16_t number;
} history[HISTORY];
static size_t count;

/* A number from 0 to below `limit`, as good as random. */
static int64_t draw(uint64_t seed, int64_t limit)
{
    return (int64_t)((seed * GPM_SCRAMBLE >> 16) % (uint64_t)limit);
}

/* Of each pair, one is chosen in proportion to its time, and then stands for both. */
static void merge_older_half(void)
{
    for (size_t i = 0; i < HISTORY / 4; i++) {
        const struct past_sample *pair = &history[2 * i];
        const int64_t both_ns = pair[0].time_ns + pair[1].time_ns;
        history[i] = pair[draw(pair[1].ticks, both_ns) >= pair[0].time_ns];
        history[i].time_ns = both_ns;
    }
    memmove(&history[HISTORY / 4], &history[HISTORY / 2], HISTORY / 2 * sizeof *history);
    count -= HISTORY / 4;
}

void gpm_instance_samples_add(uint64_t ticks, uint32_t number, int64_t time_ns)
{
    if (!number || time_ns <= 0)
        return;
    if (count == HISTORY)
        merge_older_half();
    size_t at = count++;
    for (; at && history[at - 1].ticks > ticks; at--)
        history[at] = history[at - 1];
    history[at] = (struct past_sample){ticks, time_ns, (uint16_t)number};
}

static size_t first_from(uint64_t ticks)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (history[middle].ticks < ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Systematic sampling, in proportion to time. */
static void describe(struct gpm_instance *instance)
{
    const size_t first = first_from(instance->end - instance->period);
    const size_t end = first_from(instance->end - instance->duration);
    int64_t total_ns = 0;
    for (size_t i = first; i < end; i++)
        total_ns += history[i].time_ns;
    const size_t wanted = total_ns ? GPM_MIN(end - first, (size_t)GPM_INSTANCE_SAMPLES) : 0;
    const int64_t step_ns = wanted ? total_ns / (int64_t)wanted : 1;
    int64_t ahead_ns = draw(instance->end, step_ns);
    for (size_t i = first, taken = 0; taken < wanted; ahead_ns += step_ns) {
        for (; ahead_ns >= history[i].time_ns; i++)
            ahead_ns -= history[i].time_ns;
        instance->samples[taken++] = history[i].number;
    }
    GPM_STORE(instance->sampled_ns, total_ns);
}

void gpm_instance_samples_assign(uint64_t ticks)
{
    gpm_instances_describe(ticks, describe);
}
