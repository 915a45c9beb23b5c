/* What the recorder and the collectors keep for each thread. A thread that ends hands its state to
 * the next one that starts, so that memory follows the number of threads alive at once. Only its
 * thread changes a state. Collectors get theirs from gpm_thread, in src/runtime/this_thread.h. */
#ifndef GPM_RECORD_THREAD_STATE_H
#define GPM_RECORD_THREAD_STATE_H

#include "src/base/hash_map.h"
#include "src/format/journal_layout.h"
#include "src/record/stack_frames.h"

#include <pthread.h>

/* See event_cost.h. */
struct gpm_hook_samples {
    int32_t countdown, interval; /* hook calls before the next sample, and from the last to it */
    int64_t calls;
};

/* See poll_sampling.h. Times are in ticks. */
struct gpm_polls {
    uint32_t skip_pulses; /* polls may go untimed while gpm_poll_pulses has this value */
    int32_t countdown;    /* untimed polls before the next sample */
    uint64_t stretch_start;
    uint32_t stretch_pulses;   /* gpm_poll_pulses at its start */
    int32_t stretch_countdown; /* `countdown` at its start */
    bool is_sampling;
    int64_t uncharged;          /* earlier untimed polls, whose cost is yet to be added */
    int64_t unbooked;           /* of the recent stretches' time, what no estimate has taken */
    struct gpm_node *last_node; /* the latest poll that read the clock and has an estimate */
    uint64_t all_timed_until;
    uint64_t dense_since; /* the start of `dense` timed polls in a row with no gap */
    int64_t dense;
    int64_t recent_length, recent_booked; /* of stretches with no gap, and of their polls */
    struct gpm_scheduling {
        int64_t off_cpu_ns, sleeps, preemptions;
    } scheduling; /* the kernel's counts for the thread, as of the last pulse or gap */
};

struct gpm_thread {
    /* The call tree. */
    struct gpm_node *top;     /* the innermost open node */
    gpm_ref *predicted_child; /* of `top`: points at a node's `first` or `next` */
    unsigned guarded;         /* the features whose events are ignored; see gpm_guard_enter */
    unsigned locks_held;      /* see critical_sections.h */
    uint64_t lost_pushes;     /* open regions that got no node, and whose pops must be ignored */
    bool has_left_mpi_call;   /* one was abandoned, so its wrapper did not finish */
    struct gpm_hook_samples hook_samples;
    struct gpm_polls polls;
    uint64_t random;                   /* the state of gpm_thread_random */
    struct gpm_node *root;             /* always open; it has no row in /nodes */
    struct gpm_map nodes;              /* an index of the tree; see node.h */
    struct gpm_node *awaiting_details; /* left, but gpm_add_details has yet to tell the sinks */

    uint32_t number; /* from 0; a thread that inherits the state gets a new one */
    uint32_t os_id;  /* gettid's; 0 while the state is idle */
    pthread_t handle;
    struct gpm_stack_bounds stack;

    struct gpm_history *history;       /* see node_history.h; NULL until needed */
    struct gpm_copies_row *copy;       /* the deep copy in progress */
    uint64_t copy_start;               /* in ticks; 0 once the device is known to time that copy */
    struct gpm_timeline_chunk *events; /* its chunk of the timeline */
    struct gpm_event *last_span; /* the timeline's event for the node left last; NULL if not kept */
    struct gpm_thread *next, *next_idle; /* in the lists of all states, and of idle ones */
    /* The collectors' slots follow. */
};

/* NULL until the thread's first event. One word of initial-exec storage: more would keep the
 * library from being loaded by dlopen. */
extern GPM_HIDDEN _Thread_local struct gpm_thread *gpm_this_thread
    __attribute__((tls_model("initial-exec")));

/* From 0 up to but not including `limit`, by Knuth's linear congruential generator. */
static inline int32_t gpm_thread_random(struct gpm_thread *thread, int32_t limit)
{
    thread->random = thread->random * 6364136223846793005U + 1;
    return (int32_t)((thread->random >> 32) * (uint64_t)limit >> 32);
}

/* A collector's own part of each thread's state. It is all zero in a new state, and keeps its
 * contents when another thread inherits the state. */
struct gpm_thread_slot {
    size_t bytes;
    size_t offset; /* set by gpm_thread_reserve */
};

/* To be called before the first gpm_thread_acquire. */
void gpm_thread_reserve(struct gpm_thread_slot *slot);

GPM_HOT void *gpm_thread_data(struct gpm_thread *thread, const struct gpm_thread_slot *slot)
{
    return (char *)thread + slot->offset;
}

/* The guard against re-entry. Around a call that can come back into a hook, such as a call into
 * another tool, a collector names the features whose events would then not be the program's. Hooks
 * ask gpm_is_guarded, and pass such events on unrecorded. Guards nest: gpm_guard_leave takes what
 * gpm_guard_enter returned. */
GPM_HOT unsigned gpm_guard_enter(struct gpm_thread *thread, unsigned features)
{
    unsigned before = thread->guarded;
    thread->guarded = before | features;
    return before;
}

GPM_HOT void gpm_guard_leave(struct gpm_thread *thread, unsigned before)
{
    thread->guarded = before;
}

GPM_HOT bool gpm_is_guarded(const struct gpm_thread *thread, enum gpm_feature feature)
{
    return thread->guarded & feature;
}

/* A state for the calling thread: an idle one, or a new one. NULL if there is no memory. */
struct gpm_thread *gpm_thread_acquire(void);
/* For the thread that initialises MPI. Until then, the main thread is the process's first. */
void gpm_thread_make_main(struct gpm_thread *thread);
/* NULL until it has had an event. */
struct gpm_thread *gpm_main_thread(void);
/* Takes the state of a thread that ends, with no node open. */
void gpm_thread_release(struct gpm_thread *thread);

void gpm_thread_name(const struct gpm_thread *thread, const char *name);
/* The same for any thread, by gettid's id, even one that has recorded nothing yet. */
void gpm_thread_name_by_id(uint32_t os_id, const char *name);

/* All states ever made, linked by `next`. The list only grows, at its head. */
struct gpm_thread *gpm_threads(void);

#endif
