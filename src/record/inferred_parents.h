/* Lets a thread with no open node record under a range of another thread.
 *
 * A node of the kind GPM_INFERRED stands between the two. It is a child of the thread's own root,
 * so that no other thread writes it, and the merge moves it under the range. It is never open
 * itself: it stays on the path for as long as a child is open, and takes that child's time. For the
 * thread that owns the state. */
#ifndef GPM_RECORD_INFERRED_PARENTS_H
#define GPM_RECORD_INFERRED_PARENTS_H

#include "src/record/thread_state.h"

/* The thread's node for this range; NULL if it can have none. Only the root may be open. */
struct gpm_node *gpm_inferred_node(struct gpm_thread *thread, const struct gpm_node *range);

/* Makes it the top node. That lasts until a child is left, or else until gpm_inferred_leave. */
static inline void gpm_inferred_enter(struct gpm_thread *thread, struct gpm_node *inferred)
{
    inferred->untimed = 1;
    thread->top = inferred;
    thread->predicted_child = &inferred->first;
}

/* Does nothing unless such a node is the top one. */
void gpm_inferred_leave(struct gpm_thread *thread, uint64_t now, int64_t time);

#endif
