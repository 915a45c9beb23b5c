#include "src/device/blocking_calls.h"

#include "src/format/limits.h"
#include "src/journal/journal.h"

static struct entry {
    uint64_t start, end;
    gpm_ref node;
    uint32_t lap; /* of the ring, from 1; stored last */
} ring[GPM_MAX_BLOCKING_CALLS];
static uint64_t added;

static uint32_t lap_of(uint64_t number)
{
    return (uint32_t)(number / GPM_COUNT(ring) + 1);
}

void gpm_blocking_call_add(const struct gpm_node *call, uint64_t start, uint64_t end)
{
    const uint64_t number = GPM_ADD(added, 1) - 1;
    struct entry *entry = &ring[number % GPM_COUNT(ring)];
    GPM_STORE(entry->start, start);
    GPM_STORE(entry->end, end);
    GPM_STORE(entry->node, gpm_journal_ref(call));
    GPM_STORE(entry->lap, lap_of(number));
}

gpm_ref gpm_root_of(gpm_ref node)
{
    for (gpm_ref parent; node && (parent = ((struct gpm_node *)gpm_journal_at(node))->parent);)
        node = parent;
    return node;
}

static void identify(gpm_ref driver_call, struct gpm_blocking_call *call)
{
    const struct gpm_node *node = gpm_journal_at(driver_call);
    call->cause = gpm_tag_role(node->tag) != GPM_ROLE_DEVICE_WAIT ? GPM_DELAY_ALLOCATION
                  : gpm_tag_operation(node->tag) == GPM_OP_FENCE  ? GPM_DELAY_FENCE
                                                                  : GPM_DELAY_BLOCKING_COPY;
    for (const struct gpm_node *parent;
         gpm_tag_has((parent = gpm_journal_at(node->parent))->tag, GPM_IS_CALL); node = parent) {
        if ((parent->tag & GPM_TAG_KIND) == GPM_KOKKOS_COPY)
            call->cause = GPM_DELAY_BLOCKING_COPY;
        else if (gpm_tag_role(parent->tag) == GPM_ROLE_COMMUNICATION)
            call->cause = GPM_DELAY_MPI;
    }
    call->node = gpm_journal_ref(node);
    call->root = gpm_root_of(call->node);
}

enum gpm_call_lookup gpm_blocking_call_read(uint64_t number, struct gpm_blocking_call *call)
{
    const struct entry *entry = &ring[number % GPM_COUNT(ring)];
    const bool is_stored = GPM_LOAD(entry->lap) == lap_of(number);
    const gpm_ref node = GPM_LOAD(entry->node);
    call->start = GPM_LOAD(entry->start);
    call->end = GPM_LOAD(entry->end);
    if (GPM_LOAD(added) > number + GPM_COUNT(ring))
        return GPM_CALL_OVERWRITTEN;
    if (!is_stored)
        return GPM_CALL_NOT_YET;
    identify(node, call);
    return GPM_CALL_FOUND;
}
