/* The call tree. Each thread has its own, in the journal, and changes it with no lock.
 *
 * The open nodes are the path from the thread's root to `top`. A function that returns a node
 * returns NULL when it can make none; it has then counted the loss. */
#ifndef GPM_RECORD_CALL_TREE_H
#define GPM_RECORD_CALL_TREE_H

#include "src/base/clock.h"
#include "src/journal/labels.h"
#include "src/record/event_sinks.h"
#include "src/record/node.h"
#include "src/record/time_bins.h"
#include "src/record/timeline.h"

#include <string.h>

/* The innermost open node, as a row refers to it: 0 if only the root is open. */
GPM_HOT gpm_ref gpm_top(const struct gpm_thread *thread)
{
    return thread->top == thread->root ? 0 : gpm_journal_ref(thread->top);
}

/* The slow paths of the inline functions below. */
struct gpm_node *gpm_child_slow(struct gpm_thread *thread, uint32_t tag, const char *label);
void gpm_enter_slow(struct gpm_thread *thread, struct gpm_node *node);
int64_t gpm_leave_slow(struct gpm_thread *thread, struct gpm_node *node, uint64_t now);
void gpm_pop_slow(struct gpm_thread *thread, uint32_t tag);

/* The child of the top node with this label, if there is one; none is made. */
const struct gpm_node *gpm_existing_child(const struct gpm_thread *thread, uint32_t tag,
                                          const char *label);
/* The innermost open node with this tag; NULL if there is none. */
struct gpm_node *gpm_innermost(const struct gpm_thread *thread, uint32_t tag);

/* Programs repeat themselves, so the child that came at this point last time is tried before any
 * hashing. NULL if that has another tag or label. */
GPM_HOT struct gpm_node *gpm_predicted_child(const struct gpm_thread *thread, uint32_t tag,
                                             const char *label)
{
    gpm_ref predicted = *thread->predicted_child;
    struct gpm_node *node = gpm_journal_at(predicted);
    if (!node) /* spares the callers their test for NULL */
        __builtin_unreachable();
    if (GPM_LIKELY(predicted && node->tag == tag && strcmp(gpm_text_at(node->name), label) == 0))
        return node;
    return NULL;
}

/* Fetches the node that is likely to come next into the cache, with the label that lies before it.
 * Between two events, a GPU's driver evicts all that a hook has touched. */
GPM_HOT void gpm_prefetch_node(gpm_ref predicted)
{
    const char *node = gpm_journal_at(predicted);
    for (int line = -1; line < (int)sizeof(struct gpm_node) / GPM_RECORD_ALIGNMENT; line++)
        __builtin_prefetch(node + (ptrdiff_t)line * GPM_RECORD_ALIGNMENT);
}

/* The child of the top node with this label. */
GPM_HOT struct gpm_node *gpm_child(struct gpm_thread *thread, uint32_t tag, const char *label)
{
    struct gpm_node *node = gpm_predicted_child(thread, tag, label);
    return GPM_LIKELY(node) ? node : gpm_child_slow(thread, tag, label);
}

/* The steps of finding the child for a function, which the tag identifies, and a return address:
 * the prediction, a search, and a new node. `site_address` is what gpm_site takes. */
GPM_HOT struct gpm_node *gpm_predicted_child_at(const struct gpm_thread *thread, uint32_t tag,
                                                const void *return_address)
{
    gpm_ref predicted = *thread->predicted_child;
    struct gpm_node *node = gpm_journal_at(predicted);
    if (!node)
        __builtin_unreachable();
    if (GPM_LIKELY(predicted && node->tag == tag &&
                   node->return_address == (uintptr_t)return_address))
        return node;
    return NULL;
}
struct gpm_node *gpm_existing_child_at(struct gpm_thread *thread, uint32_t tag,
                                       const void *return_address);
struct gpm_node *gpm_add_child_at(struct gpm_thread *thread, uint32_t tag, const char *name,
                                  const void *return_address, const void *site_address);

/* Closes the open calls that the thread is no longer in, as seen by an event with this tag and
 * GPM_RETURN_SLOT. One that another thread has ended is timed up to there; the others are
 * abandoned. It is due whenever a prediction fails, and gpm_child does it. */
void gpm_close_left_calls(struct gpm_thread *thread, uint32_t tag, uintptr_t frame);
/* Closes an open call, and counts it as untimed and dropped, since its end is unknown. */
void gpm_abandon_call(struct gpm_thread *thread, struct gpm_node *call, enum gpm_call_state state);
/* Abandons all open kernels, fences and deep copies, once none can be running. */
void gpm_abandon_kokkos_calls(struct gpm_thread *thread);
/* An exception has been caught by the caller of the function with this GPM_RETURN_SLOT. Closes the
 * calls whose frames are gone. A kernel that was inlined there may have a try block of its own, so
 * it is abandoned only if another event comes before its end. */
void gpm_note_catch(struct gpm_thread *thread, uintptr_t frame);
/* Ends a call that another thread began. Any thread may call it, even one with no state. */
void gpm_leave_elsewhere(struct gpm_node *call);

/* Takes a child of the top node, or NULL, and returns it. */
GPM_HOT struct gpm_node *gpm_enter(struct gpm_thread *thread, struct gpm_node *node)
{
    if (GPM_UNLIKELY(!node))
        return NULL;
    thread->top = node;
    thread->predicted_child = &node->first;
    if (GPM_UNLIKELY(gpm_mode_get() & ~GPM_MODE_TIMELINE))
        gpm_enter_slow(thread, node);
    else
        node->opened = gpm_clock_ticks();
    return node;
}

/* Enters a node that is to be counted, and neither timed nor shown to the event sinks. */
void gpm_enter_untimed(struct gpm_thread *thread, struct gpm_node *node);

/* Counts an open node's occurrence at once, and leaves it untimed. */
static inline void gpm_node_mark_untimed(struct gpm_node *node)
{
    if (node->opened != GPM_OPEN_UNMEASURED) {
        gpm_node_count_untimed(node, node->opened);
        node->opened = GPM_OPEN_UNMEASURED;
    }
}

/* Ends the thread's top node. Returns its time in ticks, or -1 if it was not measured. */
GPM_HOT int64_t gpm_leave_top(struct gpm_thread *thread, struct gpm_node *node)
{
    uint64_t now = gpm_clock_ticks();
    struct gpm_node *parent = gpm_journal_at(node->parent);
    int64_t time = (int64_t)(now - node->opened);
    /* One comparison finds both a node that is not measured and a time that is negative. */
    if (GPM_UNLIKELY((uint64_t)time >= now - GPM_OPEN_UNMEASURED))
        return gpm_leave_slow(thread, node, now);
    if (time < 0) /* spares the callers their test for -1 */
        __builtin_unreachable();
    if (GPM_UNLIKELY(!parent->opened))
        return gpm_leave_slow(thread, node, now);
    unsigned mode = gpm_mode_get();
    if (GPM_UNLIKELY(mode)) {
        if (mode != GPM_MODE_TIMELINE)
            return gpm_leave_slow(thread, node, now);
        gpm_timeline_span(thread, node, now);
    }
    node->opened = 0;
    gpm_node_add_occurrence(node, now, time);
    thread->top = parent;
    thread->predicted_child = &node->next;
    return time;
}

/* The same for any node, in any order. */
GPM_HOT int64_t gpm_leave(struct gpm_thread *thread, struct gpm_node *node)
{
    return GPM_LIKELY(node == thread->top) ? gpm_leave_top(thread, node)
                                           : gpm_leave_slow(thread, node, gpm_clock_ticks());
}

/* Whether the timeline or an event sink shows single events, so that details are worth finding. */
GPM_HOT bool gpm_details_are_wanted(void)
{
    return GPM_UNLIKELY(gpm_mode_get() & (GPM_MODE_TIMELINE | GPM_MODE_SINKS));
}

/* Follows the gpm_leave of a kind with GPM_HAS_DETAILS, if details are wanted. It is a step of its
 * own so that the time spent finding them is not part of the node's. */
void gpm_add_details(struct gpm_thread *thread, bool was_measured, struct gpm_details details);

/* For ranges that end without saying which they are: the innermost with this tag ends. */
GPM_HOT struct gpm_node *gpm_push(struct gpm_thread *thread, uint32_t tag, const char *label)
{
    struct gpm_node *node = gpm_enter(thread, gpm_child(thread, tag, label));
    if (GPM_UNLIKELY(!node))
        thread->lost_pushes++;
    return node;
}

GPM_HOT void gpm_pop(struct gpm_thread *thread, uint32_t tag)
{
    if (GPM_LIKELY(thread->top->tag == tag && !thread->lost_pushes))
        gpm_leave_top(thread, thread->top);
    else
        gpm_pop_slow(thread, tag);
}

#endif
