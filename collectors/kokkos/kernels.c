/* Kokkos's kernels and fences. */
#include "collectors/kokkos/chained_tool.h"
#include "collectors/kokkos/kernel_sampler.h"
#include "collectors/kokkos/lookups.h"
#include "collectors/kokkos/optional_hooks.h"
#include "collectors/kokkos/profiler_focus.h"
#include "collectors/kokkos/program_callbacks.h"
#include "src/record/call_tree.h"
#include "src/record/event_cost.h"
#include "src/runtime/lifecycle.h"
#include "src/runtime/redirect.h"

#include <stdlib.h>

#define KOKKOS_PREFIX "Kokkos::"
#define TOOL_FENCE_PREFIX KOKKOS_PREFIX "Tools::"

/* The id that Kokkos hands back at the end is the node's gpm_ref, with this tag in the upper half.
 * With optional hooks, the id of a selected launch is instead the address of its record. Any other
 * id is from a callback with which the program has replaced our begin hook. */
#define NODE_ID UINT64_C(0x9d6e51c300000000)

enum { FENCE = GPM_TAG(GPM_KOKKOS_FENCE, GPM_ROLE_DEVICE_WAIT, GPM_OP_FENCE) };

struct gpm_kokkos_launch {
    struct gpm_kokkos_launch *outer;
    uint64_t node_id, chained_id;
    size_t label_capacity;
    char label[];
};

struct hook {
    uint32_t tag;
    const char *name;
    void (**chained_begin)(const char *label, uint32_t device, uint64_t *id);
    void (**chained_end)(uint64_t id);
};

/* Whether a Kokkos has looked the hooks up, as opposed to a program that calls them by name. */
static bool is_loaded_by_kokkos;

/* Whether the open node must have been left by an exception, since Kokkos would not launch this
 * kernel within it. The stack cannot tell that where both were inlined into one function. */
static bool has_been_left(const struct gpm_node *open, const char *label, uintptr_t frame)
{
    if (open->tag == GPM_KOKKOS_COPY)
        return strncmp(label, KOKKOS_PREFIX, strlen(KOKKOS_PREFIX)) != 0;
    return gpm_tag_has(open->tag, GPM_IS_KOKKOS_KERNEL) && open->frame == frame &&
           gpm_marks_are_trusted();
}

/* Whether this is the kernel with which Kokkos copies or fills element by element. */
static bool is_elementwise(const struct gpm_deep_copy *copy, const char *label)
{
    const char *prefix = copy->from ? KOKKOS_PREFIX "ViewCopy-" : KOKKOS_PREFIX "ViewFill-";
    const size_t length = strlen(prefix);
    return strncmp(label, prefix, length) == 0 && label[length] >= '1' && label[length] <= '8' &&
           strcmp(label + length + 1, "D") == 0;
}

GPM_COLD struct gpm_node *node_for_slow(struct gpm_thread *thread, uint32_t tag, const char *label,
                                        uint64_t *id, uintptr_t frame)
{
    if (thread->top->is_in_call) {
        *id = 0; /* the variable may be the mark of a kernel that was left */
        gpm_close_left_calls(thread, tag, frame);
        if (GPM_LOAD(is_loaded_by_kokkos) && tag != FENCE &&
            has_been_left(thread->top, label, frame))
            gpm_abandon_call(thread, thread->top, GPM_CALL_UNWOUND);
    }
    struct gpm_node *node = gpm_child_slow(thread, tag, label);
    if (thread->top->tag == GPM_KOKKOS_COPY && tag == GPM_KOKKOS_FOR &&
        is_elementwise(gpm_deep_copy_of(thread), label)) {
        gpm_deep_copy_of(thread)->is_elementwise = true;
        *thread->predicted_child = 0; /* so that it comes here every time */
    }
    return node;
}

/* Finds the node and sets the id. Kokkos keeps the id in the frame that runs the kernel, so it
 * serves as the node's mark. `thread` may be NULL. */
GPM_HOT struct gpm_node *node_for(struct gpm_thread *thread, uint32_t tag, const char *label,
                                  uint64_t *id)
{
    struct gpm_node *node = NULL;
    if (GPM_LIKELY(thread)) {
        if (GPM_UNLIKELY(gpm_mode_get() & GPM_MODE_ENDED) && tag != FENCE)
            gpm_report_late_kernel();
        label = GPM_LIKELY(label) ? label : "";
        node = gpm_predicted_child(thread, tag, label);
        if (GPM_UNLIKELY(!node))
            node = node_for_slow(thread, tag, label, id, GPM_RETURN_SLOT);
    }
    if (GPM_UNLIKELY(!node)) {
        *id = NODE_ID;
        return NULL;
    }
    node->frame = GPM_RETURN_SLOT;
    node->mark = (uintptr_t)id;
    node->return_address = *id = NODE_ID | gpm_journal_ref(node);
    return node;
}

GPM_HOT struct gpm_node *begin(uint32_t tag, const char *label, uint64_t *id)
{
    struct gpm_thread *thread = gpm_thread();
    GPM_SAMPLE_HOOK_COST(thread);
    struct gpm_node *node = node_for(thread, tag, label, id);
    if (node && GPM_UNLIKELY(node->first)) { /* it launches GPU work, or waits for it */
        gpm_prefetch_node(node->first);
        gpm_prefetch_node(node->next);
    }
    return gpm_enter(thread, node);
}

GPM_HOT bool is_node_id(uint64_t id)
{
    return id >> 32 == NODE_ID >> 32;
}

/* A task that has moved to a new thread, or a forked child, which must leave the journal alone. */
GPM_COLD void end_without_state(gpm_ref node)
{
    if (gpm_is_started())
        gpm_leave_elsewhere(gpm_journal_at(node));
}

GPM_HOT void end(uint64_t id)
{
    struct gpm_thread *thread = gpm_this_thread;
    uint64_t reference = id - NODE_ID;
    if (GPM_UNLIKELY(reference - 1 >= UINT32_MAX)) /* none, or not ours */
        return;
    GPM_SAMPLE_HOOK_COST(thread);
    if (GPM_LIKELY(thread))
        gpm_leave(thread, gpm_journal_at((gpm_ref)reference));
    else
        end_without_state((gpm_ref)reference);
}

/* The node still goes on the stack, so that what the kernel launches is found under it. */
static void begin_untimed(uint32_t tag, const char *label, uint64_t *id)
{
    struct gpm_thread *thread = gpm_thread();
    struct gpm_node *node = node_for(thread, tag, label, id);
    if (node)
        gpm_enter_untimed(thread, node);
}

static struct gpm_kokkos_launch *open_launch(const char *label)
{
    size_t size = strlen(label) + 1;
    struct gpm_kokkos_thread *state = gpm_kokkos_state(gpm_this_thread);
    struct gpm_kokkos_launch *launch = state->spare_launches;
    if (launch)
        state->spare_launches = launch->outer;
    size_t capacity = launch ? launch->label_capacity : 0;
    if (capacity < size) {
        free(launch);
        capacity = size;
        launch = malloc(sizeof *launch + capacity);
    }
    if (launch) {
        *launch =
            (struct gpm_kokkos_launch){.outer = state->open_launches, .label_capacity = capacity};
        memcpy(launch->label, label, size);
        state->open_launches = launch;
    }
    return launch;
}

static void recycle(struct gpm_kokkos_launch *launch)
{
    struct gpm_kokkos_thread *state = gpm_kokkos_state(gpm_this_thread);
    launch->outer = state->spare_launches;
    state->spare_launches = launch;
}

/* Takes the launch off the thread's list, for the caller to recycle. NULL if the id is not ours. */
static struct gpm_kokkos_launch *close_launch(uint64_t id)
{
    struct gpm_kokkos_launch **link = &gpm_kokkos_state(gpm_this_thread)->open_launches;
    while (*link && (uintptr_t)*link != id)
        link = &(*link)->outer;
    struct gpm_kokkos_launch *launch = *link;
    if (launch)
        *link = launch->outer;
    return launch;
}

/* The node is entered last, so that its time includes the closing fence but no other optional
 * work. */
GPM_COLD void begin_with_optional_hooks(const struct hook *hook, const char *label, uint32_t device,
                                        uint64_t *id)
{
    if (gpm_must_only_forward()) {
        GPM_FORWARD_TO(*hook->chained_begin, label, device, id);
        return;
    }
    label = gpm_or_empty(label);
    bool is_kernel = hook->tag != FENCE;
    struct gpm_kokkos_launch *launch =
        !is_kernel || gpm_kernel_sampler_selects(label) ? open_launch(label) : NULL;
    if (!launch) {
        begin_untimed(hook->tag, label, id);
        return;
    }
    if (is_kernel) {
        gpm_kokkos_fence();
        gpm_kokkos_log("begin %s \"%s\"", hook->name, label);
        gpm_profiler_focus_begin();
    }
    GPM_FORWARD_TO(*hook->chained_begin, label, device, &launch->chained_id);
    if (is_kernel || strncmp(label, TOOL_FENCE_PREFIX, strlen(TOOL_FENCE_PREFIX)) != 0) {
        struct gpm_node *node = begin(hook->tag, label, id);
        launch->node_id = *id;
        if (node)
            node->return_address = (uintptr_t)launch;
    }
    *id = (uintptr_t)launch;
}

GPM_COLD void end_with_optional_hooks(const struct hook *hook, uint64_t id)
{
    if (gpm_must_only_forward()) {
        GPM_FORWARD_TO(*hook->chained_end, id);
        return;
    }
    if (is_node_id(id)) {
        end(id);
        return;
    }
    struct gpm_kokkos_launch *launch = close_launch(id);
    if (!launch) {
        GPM_FORWARD_TO(*hook->chained_end, id);
        return;
    }
    bool is_kernel = hook->tag != FENCE;
    if (is_kernel)
        gpm_kokkos_fence();
    end(launch->node_id);
    GPM_FORWARD_TO(*hook->chained_end, launch->chained_id);
    if (is_kernel) {
        gpm_profiler_focus_end();
        gpm_kokkos_log("end %s \"%s\"", hook->name, launch->label);
    }
    recycle(launch);
}

/* Defines kokkosp_begin_parallel_for and kokkosp_end_parallel_for, and their like. */
#define HOOKS(name_, tag_, begin_declarator)                                                       \
    static const struct hook name_##_hook = {.tag = (tag_),                                        \
                                             .name = #name_,                                       \
                                             .chained_begin = &gpm_chained_tool.begin_##name_,     \
                                             .chained_end = &gpm_chained_tool.end_##name_};        \
    begin_declarator(const char *label, uint32_t device, uint64_t *id)                             \
    {                                                                                              \
        if (GPM_UNLIKELY(gpm_kokkos_has_optional_hooks))                                           \
            begin_with_optional_hooks(&name_##_hook, label, device, id);                           \
        else                                                                                       \
            begin(tag_, label, id);                                                                \
    }                                                                                              \
    GPM_EXPORT void kokkosp_end_##name_(uint64_t id)                                               \
    {                                                                                              \
        if (GPM_UNLIKELY(gpm_kokkos_has_optional_hooks))                                           \
            end_with_optional_hooks(&name_##_hook, id);                                            \
        else                                                                                       \
            end(id);                                                                               \
    }

HOOKS(parallel_for, GPM_KOKKOS_FOR, GPM_EXPORT void kokkosp_begin_parallel_for)
HOOKS(parallel_reduce, GPM_KOKKOS_REDUCE, GPM_EXPORT void kokkosp_begin_parallel_reduce)
HOOKS(parallel_scan, GPM_KOKKOS_SCAN, static void begin_parallel_scan)
HOOKS(fence, FENCE, GPM_EXPORT void kokkosp_begin_fence)

/* This is the first hook that Kokkos looks up. An ifunc runs inside that dlsym, which is the last
 * moment at which Kokkos's table holds the program's own callbacks. */
static void *find_begin_parallel_scan(void)
{
    GPM_STORE(is_loaded_by_kokkos, true);
    gpm_program_callbacks_save();
    return begin_parallel_scan;
}

GPM_EXPORT __typeof__(begin_parallel_scan) kokkosp_begin_parallel_scan
    __attribute__((alias("begin_parallel_scan")));

void gpm_kokkos_watch_first_lookup(void)
{
    gpm_export_as_ifunc("kokkosp_begin_parallel_scan", find_begin_parallel_scan);
}
