#include "src/device/launch_sampler.h"

#include "src/base/scramble.h"

enum {
    MIN_STRETCHES = 8, /* a stretch has at most this fraction of the launches before it */
    MAX_OVERRUN = 2,   /* times target.longest_ticks, after which a stretch is cut short */
    MAX_LEVEL = 20,
};

static bool random_bit(uint64_t seed, unsigned level, uint64_t first)
{
    uint64_t mixed = seed + (first << 6 | level) * GPM_SCRAMBLE;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    return (mixed ^ mixed >> 27) * 0x94d049bb133111ebU >> 63;
}

/* Halves the stretch again and again, so a rank with smaller ones times the same launch too. */
static uint64_t choose(uint64_t seed, uint64_t first, unsigned level)
{
    for (; level; level--)
        first += (uint64_t)random_bit(seed, level, first) << (level - 1);
    return first;
}

/* How many launches would come in that time, at the pace of the stretch before. */
static uint64_t launches_in(const struct gpm_launch_sampler *sampler, uint64_t ticks, uint64_t now)
{
    if (!sampler->started || now <= sampler->started)
        return UINT64_MAX;
    return (sampler->next - sampler->first) * ticks / (now - sampler->started);
}

void gpm_launch_sampler_begin_stretch(struct gpm_launch_sampler *sampler,
                                      struct gpm_sampling_target target, uint64_t launch_ns,
                                      uint64_t now)
{
    uint64_t size = sampler->next / MIN_STRETCHES;
    size = GPM_MIN(size, launches_in(sampler, target.longest_ticks, now));
    if (launch_ns)
        size = GPM_MIN(size, target.gpu_ns / launch_ns);
    /* A stretch starts at a multiple of its size, so that the ranks' stretches nest. */
    unsigned level = GPM_MIN(63 - __builtin_clzll(size | 1),
                             __builtin_ctzll(sampler->next | UINT64_C(1) << MAX_LEVEL));
    sampler->first = sampler->next;
    sampler->end = sampler->first + (UINT64_C(1) << level);
    sampler->chosen = choose(sampler->seed, sampler->first, level);
    sampler->started = now;
    sampler->deadline = now + MAX_OVERRUN * target.longest_ticks;
}
