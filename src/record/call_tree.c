#include "src/record/call_tree.h"

#include "src/format/limits.h"
#include "src/journal/call_sites.h"
#include "src/journal/collector_status.h"
#include "src/record/inferred_parents.h"
#include "src/record/node_history.h"
#include "src/record/numbered_labels.h"

#define TOO_MANY_NODES "too many call paths; the rest are under " GPM_OVERFLOW_LABEL

static void count_dropped(const char *reason)
{
    gpm_status_drop(&gpm_recorder_status, 1, reason);
}

/* Finds a child by label. *key is where it is, or would go: colliding hashes take the next key. */
static struct gpm_node *lookup_label(const struct gpm_thread *thread, uint32_t tag,
                                     const char *label, uint64_t *key)
{
    gpm_ref parent = gpm_journal_ref(thread->top);
    for (*key = gpm_hash(label, strlen(label));; ++*key) {
        struct gpm_node *node = gpm_node_index_find(&thread->nodes, parent, tag, *key);
        if (!node || strcmp(gpm_text_at(node->name), label) == 0)
            return node;
    }
}

const struct gpm_node *gpm_existing_child(const struct gpm_thread *thread, uint32_t tag,
                                          const char *label)
{
    uint64_t key;
    return lookup_label(thread, tag, label, &key);
}

/* An event counts as one drop, whether it goes under the overflow label or gets no node at all. */
static struct gpm_node *add_label(struct gpm_thread *thread, uint32_t tag, const char *label)
{
    bool is_at_limit = gpm_node_limit_reached();
    gpm_ref own_name = is_at_limit ? 0 : gpm_text_within_limits(label);
    gpm_ref name = own_name ? own_name : gpm_text(GPM_OVERFLOW_LABEL);
    uint64_t key = 0;
    struct gpm_node *node = name ? lookup_label(thread, tag, gpm_text_at(name), &key) : NULL;
    if (!node)
        node = gpm_node_index_add(&thread->nodes, key,
                                  gpm_node_new(gpm_journal_ref(thread->top), tag, name, 0));
    if (node && !own_name)
        count_dropped(is_at_limit ? TOO_MANY_NODES : GPM_TOO_MANY_LABELS);
    return node;
}

/* Kernels and calls get some levels more, so that they are still timed under leaked regions. */
static bool too_deep(const struct gpm_thread *thread, uint32_t tag)
{
    uint32_t extra_levels = gpm_tag_has(tag, GPM_IS_REGION) ? 0 : 16;
    if (thread->top->depth < GPM_MAX_DEPTH + extra_levels)
        return false;
    count_dropped("regions are nested too deeply; is a pop missing?");
    return true;
}

static struct gpm_node *set_prediction(struct gpm_thread *thread, struct gpm_node *node)
{
    if (node)
        *thread->predicted_child = gpm_journal_ref(node);
    return node;
}

struct gpm_node *gpm_child_slow(struct gpm_thread *thread, uint32_t tag, const char *label)
{
    if (thread->top->is_in_call)
        gpm_close_left_calls(thread, tag, GPM_RETURN_SLOT);
    uint64_t key;
    struct gpm_node *node = lookup_label(thread, tag, label, &key);
    const bool may_fold = !node && (tag & GPM_TAG_KIND) == GPM_NVTX;
    const char *folded = may_fold ? gpm_fold_label(label) : label;
    if (folded != label)
        node = lookup_label(thread, tag, folded, &key);
    if (!node && !too_deep(thread, tag)) {
        node = add_label(thread, tag, folded);
        if (node && may_fold)
            gpm_note_numbered_label(node);
    }
    return set_prediction(thread, node);
}

/* Only a node that has been reached from this address since its module was last loaded. */
struct gpm_node *gpm_existing_child_at(struct gpm_thread *thread, uint32_t tag,
                                       const void *return_address)
{
    struct gpm_node *node = gpm_node_index_find(&thread->nodes, gpm_journal_ref(thread->top), tag,
                                                (uintptr_t)return_address);
    bool is_current = node && GPM_LOAD(node->return_address) == (uintptr_t)return_address;
    return is_current ? set_prediction(thread, node) : NULL;
}

/* A node is indexed by its site too, so that it is found again if its module is reloaded. Tail
 * calls share a site, and still need a node for each return address. */
static uint64_t site_key(gpm_ref site, const void *return_address, bool is_tail_call)
{
    uint64_t address = (uintptr_t)return_address;
    uint64_t key = site ? (uint64_t)site << 32 | (is_tail_call ? (uint32_t)address : 0) : address;
    return UINT64_C(1) << 63 | key;
}

struct gpm_node *gpm_add_child_at(struct gpm_thread *thread, uint32_t tag, const char *name,
                                  const void *return_address, const void *site_address)
{
    if (too_deep(thread, tag))
        return NULL;
    bool is_at_limit = gpm_node_limit_reached();
    if (is_at_limit)
        return_address = site_address = NULL;
    gpm_ref parent = gpm_journal_ref(thread->top), site = gpm_site(site_address);
    uint64_t key = site_key(site, return_address, site_address != return_address);
    struct gpm_node *node = gpm_node_index_find(&thread->nodes, parent, tag, key);
    if (!node)
        node = gpm_node_index_add(&thread->nodes, key,
                                  gpm_node_new(parent, tag, gpm_text(name), site));
    if (!node)
        return NULL;
    if (is_at_limit)
        count_dropped(TOO_MANY_NODES);
    GPM_STORE(node->return_address, (uintptr_t)return_address);
    return set_prediction(thread,
                          gpm_node_index_add(&thread->nodes, (uintptr_t)return_address, node));
}

static void open_node(struct gpm_thread *thread, struct gpm_node *node)
{
    unsigned mode = gpm_mode_get();
    if (mode & GPM_MODE_HISTORY)
        gpm_history_add(thread, gpm_journal_at(node->parent), gpm_clock_ticks());
    node->opened = mode & GPM_MODE_UNMEASURED ? GPM_OPEN_UNMEASURED : gpm_clock_ticks();
}

void gpm_enter_slow(struct gpm_thread *thread, struct gpm_node *node)
{
    if (gpm_mode_get() & GPM_MODE_SINKS)
        gpm_sinks_enter(node);
    open_node(thread, node);
}

void gpm_enter_untimed(struct gpm_thread *thread, struct gpm_node *node)
{
    thread->top = node;
    thread->predicted_child = &node->first;
    open_node(thread, node);
    gpm_node_mark_untimed(node);
}

static bool is_open_on(const struct gpm_thread *thread, const struct gpm_node *node)
{
    const struct gpm_node *open = thread->top;
    while (open != node && open != thread->root)
        open = gpm_journal_at(open->parent);
    return open != thread->root && open->opened;
}

static int64_t close_node(struct gpm_thread *thread, struct gpm_node *node, uint64_t now)
{
    int64_t time = -1;
    if (node->opened != GPM_OPEN_UNMEASURED) {
        /* The counters of two cores can be a few ticks apart. */
        time = now > node->opened ? (int64_t)(now - node->opened) : 0;
        gpm_node_add_occurrence(node, now, time);
        if (gpm_timeline_is_on())
            gpm_timeline_span(thread, node, now);
    }
    node->opened = 0;
    const struct gpm_node *previous_top = thread->top;
    /* A node that ends out of order stays on the path until all below it have ended. */
    while (!thread->top->opened && thread->top->tag != GPM_INFERRED) {
        thread->predicted_child = &thread->top->next;
        thread->top = gpm_journal_at(thread->top->parent);
    }
    gpm_inferred_leave(thread, now, GPM_MAX(time, 0));
    if (gpm_mode_get() & GPM_MODE_HISTORY)
        gpm_history_add(thread, previous_top, now);
    if (node->is_announced && gpm_tag_has(node->tag, GPM_HAS_DETAILS))
        thread->awaiting_details = node;
    else if (node->is_announced)
        gpm_sinks_leave(node, (struct gpm_details){.peer = GPM_UNKNOWN, .bytes = GPM_UNKNOWN});
    return time;
}

/* Closes a call whose own hook will not, on this thread. */
static void close_call(struct gpm_thread *thread, struct gpm_node *call, uint64_t end)
{
    close_node(thread, call, end);
    gpm_add_details(thread, false, (struct gpm_details){.peer = GPM_UNKNOWN, .bytes = GPM_UNKNOWN});
    if (call->tag == GPM_KOKKOS_COPY)
        thread->copy = NULL;
    if ((call->tag & GPM_TAG_KIND) == GPM_MPI) {
        thread->guarded &= ~(unsigned)GPM_PROVIDES_MPI_CALLS; /* a Fortran wrapper's */
        thread->has_left_mpi_call = true;
    }
}

static bool close_if_ended(struct gpm_thread *thread, struct gpm_node *call)
{
    uint64_t ended = GPM_LOAD(call->ended);
    if (ended <= call->opened)
        return false;
    GPM_STORE(call->ended, 0);
    close_call(thread, call, ended);
    return true;
}

void gpm_abandon_call(struct gpm_thread *thread, struct gpm_node *call, enum gpm_call_state state)
{
    if (close_if_ended(thread, call))
        return;
    if (call->opened != GPM_OPEN_UNMEASURED) {
        count_dropped("an exception, longjmp or task switch left a call or kernel, so its time is "
                      "unknown, and later events may be listed under it");
        gpm_node_count_untimed(call, gpm_clock_ticks());
        call->opened = GPM_OPEN_UNMEASURED;
    }
    call->abandoned_as = (uint8_t)state;
    close_call(thread, call, gpm_clock_ticks());
}

static bool is_open_call(const struct gpm_node *node)
{
    return node->opened && gpm_tag_has(node->tag, GPM_IS_CALL);
}

static void close_left_calls_below(struct gpm_thread *thread, const struct gpm_node *limit,
                                   uint32_t tag, uintptr_t frame)
{
    for (struct gpm_node *node = thread->top; node != limit && node->is_in_call;
         node = gpm_journal_at(node->parent)) {
        if (!is_open_call(node) || close_if_ended(thread, node))
            continue;
        enum gpm_call_state state = gpm_call_state(thread->stack, node, tag, frame);
        if (state != GPM_CALL_RUNNING)
            gpm_abandon_call(thread, node, state);
    }
}

void gpm_close_left_calls(struct gpm_thread *thread, uint32_t tag, uintptr_t frame)
{
    close_left_calls_below(thread, NULL, tag, frame);
}

void gpm_abandon_kokkos_calls(struct gpm_thread *thread)
{
    for (struct gpm_node *node = thread->top; node->is_in_call; node = gpm_journal_at(node->parent))
        if (is_open_call(node) && (node->tag & GPM_TAG_KIND) != GPM_MPI)
            gpm_abandon_call(thread, node, GPM_CALL_SUSPENDED);
}

void gpm_note_catch(struct gpm_thread *thread, uintptr_t frame)
{
    gpm_close_left_calls(thread, GPM_KOKKOS_FENCE, frame); /* a fence may occur in any call */
    for (struct gpm_node *node = thread->top; node->is_in_call; node = gpm_journal_at(node->parent))
        if (is_open_call(node) && node->mark && node->frame <= frame) {
            gpm_mark_invalidate(node);
            *thread->predicted_child = 0; /* the next event takes the slow path */
        }
}

void gpm_leave_elsewhere(struct gpm_node *call)
{
    GPM_STORE(call->ended, gpm_clock_ticks());
}

static const struct gpm_node *root_of(const struct gpm_node *node)
{
    while (node->parent)
        node = gpm_journal_at(node->parent);
    return node;
}

/* An abandoned call was counted as dropped then. */
static void leave_closed(const struct gpm_thread *thread, struct gpm_node *node)
{
    if (gpm_tag_has(node->tag, GPM_IS_CALL) && root_of(node) != thread->root)
        gpm_leave_elsewhere(node);
    else if (!node->abandoned_as)
        count_dropped("something ended that had not begun");
    else if (node->abandoned_as == GPM_CALL_UNWOUND && node->mark)
        gpm_marks_distrust();
}

int64_t gpm_leave_slow(struct gpm_thread *thread, struct gpm_node *node, uint64_t now)
{
    if (!is_open_on(thread, node)) {
        leave_closed(thread, node);
        return -1;
    }
    if (node != thread->top)
        close_left_calls_below(thread, node, GPM_REGION, GPM_RETURN_SLOT);
    return close_node(thread, node, now);
}

void gpm_add_details(struct gpm_thread *thread, bool was_measured, struct gpm_details details)
{
    if (was_measured && gpm_timeline_is_on())
        gpm_timeline_set_details(thread, details.peer, details.bytes);
    struct gpm_node *node = thread->awaiting_details;
    thread->awaiting_details = NULL;
    if (node)
        gpm_sinks_leave(node, details);
}

struct gpm_node *gpm_innermost(const struct gpm_thread *thread, uint32_t tag)
{
    struct gpm_node *node = thread->top;
    while (node != thread->root && !(node->tag == tag && node->opened))
        node = gpm_journal_at(node->parent);
    return node == thread->root ? NULL : node;
}

void gpm_pop_slow(struct gpm_thread *thread, uint32_t tag)
{
    if (thread->lost_pushes) {
        thread->lost_pushes--;
        return;
    }
    struct gpm_node *node = gpm_innermost(thread, tag);
    if (!node)
        count_dropped("a region was popped when none was open");
    else
        gpm_leave(thread, node);
}
