/* Kokkos's allocations and deep copies. */
#include "collectors/kokkos/chained_tool.h"
#include "collectors/kokkos/optional_hooks.h"
#include "src/base/interval_tree.h"
#include "src/base/scramble.h"
#include "src/record/call_tree.h"
#include "src/record/copies.h"
#include "src/record/event_cost.h"

#include <inttypes.h>

static const char *name_of(struct gpm_kokkos_space *space)
{
    space->name[sizeof space->name - 1] = '\0';
    return space->name;
}

GPM_EXPORT void kokkosp_allocate_data(struct gpm_kokkos_space space, const char *label,
                                      const void *address, uint64_t bytes)
{
    if (GPM_UNLIKELY(gpm_kokkos_has_optional_hooks)) {
        gpm_kokkos_log("allocate \"%s\" in %s, %" PRIu64 " bytes", gpm_or_empty(label),
                       name_of(&space), bytes);
        GPM_FORWARD(allocate_data, space, label, address, bytes);
    }
    struct gpm_thread *thread = gpm_thread();
    if (!thread)
        return;
    GPM_SAMPLE_HOOK_COST(thread);
    label = gpm_or_empty(label);
    bool is_raw = strcmp(label, "[unlabeled]") == 0;
    gpm_memory_allocate(&(struct gpm_allocation){
        .layer = GPM_LAYER_KOKKOS,
        .address = (uintptr_t)address,
        .bytes = bytes,
        .header_bytes = is_raw ? 0 : GPM_KOKKOS_HEADER_BYTES,
        .space = name_of(&space),
        .label = label,
        .origin = gpm_top(thread),
    });
}

GPM_EXPORT void kokkosp_deallocate_data(struct gpm_kokkos_space space, const char *label,
                                        const void *address, uint64_t bytes)
{
    if (GPM_UNLIKELY(gpm_kokkos_has_optional_hooks)) {
        gpm_kokkos_log("free \"%s\" in %s, %" PRIu64 " bytes", gpm_or_empty(label), name_of(&space),
                       bytes);
        GPM_FORWARD(deallocate_data, space, label, address, bytes);
    }
    struct gpm_thread *thread = gpm_thread();
    GPM_SAMPLE_HOOK_COST(thread);
    if (thread)
        gpm_memory_free(GPM_LAYER_KOKKOS, (uintptr_t)address);
}

struct endpoint {
    const char *space, *label;
    const void *address;
};

/* Kokkos's label is used only where the address is unknown: an unmanaged View has none. Then
 * *own_label is that label, and else 0. */
static struct gpm_allocation_id identify(struct endpoint end, gpm_ref *own_label)
{
    struct gpm_allocation_id allocation = gpm_memory_identify((uintptr_t)end.address);
    *own_label = 0;
    if (!allocation.label || !*gpm_text_at(allocation.label))
        *own_label = allocation.label = gpm_label(end.label);
    allocation.space = gpm_label(end.space);
    return allocation;
}

static bool is_same_end(struct gpm_cached_end cached, struct endpoint end)
{
    return cached.address == end.address &&
           (!cached.own_label || strcmp(gpm_text_at(cached.own_label), end.label) == 0);
}

/* Programs repeat their copies, and finding a row takes seven locks and as many lookups. */
static struct gpm_copies_row *row_for(struct gpm_thread *thread, const struct gpm_node *node,
                                      struct endpoint from, struct endpoint to)
{
    const gpm_ref ref = gpm_journal_ref(node);
    const uint64_t hash =
        ((uintptr_t)from.address + 3 * (uintptr_t)to.address + ref) * GPM_SCRAMBLE;
    struct gpm_cached_copy *cached =
        gpm_kokkos_state(thread)->copies[(hash >> 32) % GPM_COPY_CACHE_SETS];
    const uint64_t changes = gpm_memory_changes();
    for (const struct gpm_cached_copy *way = cached; way < cached + 2; way++)
        if (way->node == ref && way->memory_changes == changes && is_same_end(way->from, from) &&
            is_same_end(way->to, to))
            return way->row;
    cached[1] = cached[0];
    *cached = (struct gpm_cached_copy){
        .from.address = from.address, .to.address = to.address, .memory_changes = changes};
    const struct gpm_allocation_id source = identify(from, &cached->from.own_label);
    const struct gpm_allocation_id target = identify(to, &cached->to.own_label);
    struct gpm_copies_row *row = cached->row = gpm_copies_row(ref, source, target);
    /* A copy that went to the overflow row, or came under the overflow label, counts as a loss each
     * time. */
    if (row && row->node == ref && strcmp(gpm_text_at(node->name), GPM_OVERFLOW_LABEL) != 0)
        cached->node = ref;
    return row;
}

/* Kokkos reports a fill as a copy from a value on the host with one of these labels. A View may
 * have such a label too, but then its allocation has it as well. */
static bool is_fill(const char *space, const char *label, const void *from)
{
    if ((strcmp(label, "Scalar") != 0 && strcmp(label, "(none)") != 0) ||
        strcmp(space, "Host") != 0)
        return false;
    gpm_ref allocated_as = gpm_memory_identify((uintptr_t)from).label;
    return !allocated_as || strcmp(gpm_text_at(allocated_as), label) != 0;
}

struct extent {
    uint64_t bytes;
    gpm_ref space;
    bool has_ended;
};

/* Labels may change within an allocation, but a header or a gap comes before the next View. */
static void extend(struct gpm_allocation_id allocation, uint64_t bytes, void *context)
{
    struct extent *extent = context;
    if (!extent->bytes)
        extent->space = allocation.space;
    extent->has_ended |= extent->space && allocation.space != extent->space;
    if (!extent->has_ended)
        extent->bytes += bytes;
}

/* As many of the bytes as fit in the allocation at the address; all of them if none is known. */
static uint64_t clamp_to_allocation(uint64_t address, uint64_t bytes)
{
    struct extent extent = {0};
    gpm_memory_split(address, bytes, GPM_STILL_ALIVE - 1, extend, &extent);
    return extent.bytes;
}

/* Kokkos reports the span of one of the Views, gaps included. That is exact for a contiguous copy.
 * For an element-wise copy, the span and the sizes of both allocations are only upper bounds. */
static void count_bytes(struct gpm_thread *thread, struct gpm_node *node)
{
    const struct gpm_deep_copy *copy = gpm_deep_copy_of(thread);
    uint64_t bytes = copy->span_bytes;
    bool is_upper_bound = copy->is_elementwise;
    if (is_upper_bound)
        bytes = clamp_to_allocation(copy->to,
                                    copy->from ? clamp_to_allocation(copy->from, bytes) : bytes);
    gpm_copy_end(thread, bytes, is_upper_bound);
    node->bounded += is_upper_bound;
    node->bytes += (int64_t)bytes;
}

GPM_EXPORT void kokkosp_begin_deep_copy(struct gpm_kokkos_space to_space, const char *to_label,
                                        const void *to, struct gpm_kokkos_space from_space,
                                        const char *from_label, const void *from, uint64_t bytes)
{
    to_label = gpm_or_empty(to_label);
    from_label = gpm_or_empty(from_label);
    if (GPM_UNLIKELY(gpm_kokkos_has_optional_hooks)) {
        gpm_kokkos_log("begin deep_copy \"%s\" to \"%s\", %" PRIu64 " bytes", from_label, to_label,
                       bytes);
        GPM_FORWARD(begin_deep_copy, to_space, to_label, to, from_space, from_label, from, bytes);
    }
    struct gpm_thread *thread = gpm_thread();
    if (!thread)
        return;
    GPM_SAMPLE_HOOK_COST(thread);
    char name[sizeof "deep_copy  to " + 2 * sizeof to_space.name];
    bool fills = is_fill(name_of(&from_space), from_label, from);
    if (fills)
        stpcpy(stpcpy(name, "deep_copy fill "), name_of(&to_space));
    else
        stpcpy(stpcpy(stpcpy(stpcpy(name, "deep_copy "), name_of(&from_space)), " to "),
               name_of(&to_space));
    struct gpm_node *node = gpm_enter(thread, gpm_child(thread, GPM_KOKKOS_COPY, name));

    *gpm_deep_copy_of(thread) = (struct gpm_deep_copy){0}; /* an exception may have left one */
    /* A View that is its own mirror is not copied at all. */
    if (!node || node->opened == GPM_OPEN_UNMEASURED || to == from || !to || !from)
        return;
    *gpm_deep_copy_of(thread) = (struct gpm_deep_copy){
        .to = (uintptr_t)to, .from = fills ? 0 : (uintptr_t)from, .span_bytes = bytes};
    if (!fills)
        gpm_copy_begin(thread,
                       row_for(thread, node, (struct endpoint){from_space.name, from_label, from},
                               (struct endpoint){to_space.name, to_label, to}));
}

GPM_EXPORT void kokkosp_end_deep_copy(void)
{
    struct gpm_thread *thread = gpm_thread();
    /* Not gpm_pop: past the depth limit, that would consume the pop of an unrecorded region instead
     * of ending the copy. */
    struct gpm_node *node = thread ? gpm_innermost(thread, GPM_KOKKOS_COPY) : NULL;
    if (node) {
        GPM_SAMPLE_HOOK_COST(thread);
        if (gpm_deep_copy_of(thread)->to)
            count_bytes(thread, node);
        *gpm_deep_copy_of(thread) = (struct gpm_deep_copy){0};
        gpm_leave(thread, node);
    }
    if (GPM_UNLIKELY(gpm_kokkos_has_optional_hooks)) {
        GPM_FORWARD(end_deep_copy, );
        gpm_kokkos_log("end deep_copy");
    }
}
