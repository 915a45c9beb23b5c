/* A bounded sample of the collectives in which all ranks wait for all, kept in the journal. The
 * members of a group keep nearly the same instances without exchanging a message, and the writer
 * matches them to find who came last. Long periods are kept for certain; see gpm_instance_is_kept.
 *
 * Any thread may call these. If the journal is full, the
 * sample is smaller. */
#ifndef GPM_RECORD_INSTANCES_H
#define GPM_RECORD_INSTANCES_H

#include "src/base/compiler.h"
#include "src/base/scramble.h"
#include "src/format/journal_layout.h"

/* A set of ranks that make the same collectives in the same order. */
struct gpm_instance_group {
    uint64_t id; /* a hash on which all members agree */
    uint32_t members;
    uint64_t last_end, last_blocked; /* as of the previous collective; 0 before the first */
};

/* One rank's part in a collective. Times are in ticks. */
struct gpm_collective_call {
    uint64_t number; /* counts the group's collectives, alike on all members */
    gpm_ref node;
    uint64_t end, duration;
    /* The running total of the rank's time in communication before this call; or always 0. */
    uint64_t blocked;
};

extern GPM_HIDDEN uint64_t gpm_instance_threshold;

/* The slow path of gpm_instance_offer. It takes the call apart, to keep that in registers. */
void gpm_instance_keep(const struct gpm_instance_group *group, uint64_t number, gpm_ref node,
                       uint64_t end, uint64_t duration, uint64_t blocked);

GPM_HOT uint64_t gpm_instance_key(const struct gpm_instance_group *group, uint64_t number)
{
    const uint64_t mixed = (group->id + number) * GPM_SCRAMBLE;
    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U;
}

/* To be called for each of the group's collectives that was timed, in order, now or later. */
GPM_HOT void gpm_instance_offer(struct gpm_instance_group *group, struct gpm_collective_call call)
{
    const uint64_t key = gpm_instance_key(group, call.number);
    const uint64_t period = call.end - GPM_LOAD(group->last_end);
    if (GPM_UNLIKELY(gpm_instance_is_kept(
            key, period, __atomic_load_n(&gpm_instance_threshold, __ATOMIC_RELAXED))))
        gpm_instance_keep(group, call.number, call.node, call.end, call.duration, call.blocked);
    GPM_STORE(group->last_end, call.end);
    GPM_STORE(group->last_blocked, call.blocked + call.duration);
}

/* For a group that can be matched no further. Its early instances must not stand for the rest. */
void gpm_instances_forget(const struct gpm_instance_group *group);

/* For the sampler's thread: calls `describe` once for each instance, as far as they had ended by
 * `ticks`. */
void gpm_instances_describe(uint64_t ticks, void (*describe)(struct gpm_instance *instance));

#endif
