#include "src/device/clock_map.h"

#include "src/base/clock.h"
#include "src/base/compiler.h"

enum { SAMPLES = 1024 };

static struct sample {
    uint64_t ns, ticks;
} samples[SAMPLES]; /* a ring in order of time */
static uint64_t first, end;
static double ns_per_tick;

static struct sample *at(uint64_t index)
{
    return &samples[index % SAMPLES];
}

void gpm_clock_map_sample(uint64_t (*cupti_clock)(void))
{
    struct sample sample = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = gpm_clock_ticks(), ns = cupti_clock(), width = gpm_clock_ticks() - before;
        if (width <= narrowest) {
            narrowest = width;
            sample = (struct sample){.ns = ns, .ticks = before + width / 2};
        }
    }
    ns_per_tick = gpm_clock_ns_per_tick();
    if (first < end && at(end - 1)->ns == sample.ns)
        return;
    while (first < end && at(end - 1)->ns >= sample.ns) /* the clock was set back */
        end--;
    if (end - first == SAMPLES)
        first++;
    *at(end++) = sample;
}

/* The last sample that is not after that time, or else the first. Records come roughly in order, so
 * the search walks from the previous answer. */
static uint64_t sample_before(uint64_t cupti_ns)
{
    static uint64_t found;
    found = GPM_MAX(GPM_MIN(found, end - 1), first);
    while (found > first && at(found)->ns > cupti_ns)
        found--;
    while (found + 1 < end && at(found + 1)->ns <= cupti_ns)
        found++;
    return found;
}

uint64_t gpm_clock_map_ticks(uint64_t cupti_ns)
{
    const uint64_t low = sample_before(cupti_ns), high = low + 1;
    const struct sample *before = at(low), *after = at(high);
    double rate = 1 / ns_per_tick;
    if (high < end && before->ns <= cupti_ns)
        rate = (double)(int64_t)(after->ticks - before->ticks) / (double)(after->ns - before->ns);
    double ticks = (double)(int64_t)(cupti_ns - before->ns) * rate;
    if (ticks <= -(double)before->ticks || ticks > 0x1p62)
        return 0;
    return before->ticks + (uint64_t)(int64_t)ticks;
}
