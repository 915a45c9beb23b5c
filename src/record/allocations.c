#include "src/record/allocations.h"

#include "src/base/clock.h"
#include "src/base/interval_tree.h"
#include "src/format/limits.h"
#include "src/journal/collector_status.h"
#include "src/journal/labels.h"
#include "src/record/memory_peaks.h"
#include "src/record/timeline.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct block {
    struct gpm_tree_interval range; /* first, so that the index's pointers are pointers to blocks */
    uint64_t address;
    uintptr_t owner;
    struct gpm_allocation_group *group;
    struct gpm_allocation_id id;
    enum gpm_layer layer;
    bool may_be_managed;
    struct block *next_spare;
};

/* A ring of the latest freed blocks, for unified-memory records that arrive late. */
struct freed {
    struct block *blocks[GPM_MAX_FREED_RANGES];
    size_t count;
    uint64_t forgotten_until; /* the latest free, in ticks, that has left the ring */
};

/* In range.valid_until, between gpm_memory_begin_free and gpm_memory_end_free. */
#define BEING_FREED (GPM_STILL_ALIVE - 1)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_map alive = GPM_MAP_OF(struct block *); /* by layer and address */
static struct gpm_interval_tree ranges;
/* Any memory can migrate on some systems, but temporaries must not push the managed blocks out. */
static struct freed freed_managed, freed_other;
static size_t being_freed;
static uint64_t changes;
static struct block *spare; /* a list, so that temporaries cost no malloc of ours */

static struct block **find(enum gpm_layer layer, uint64_t address)
{
    return gpm_map_find(&alive, layer + 1, address);
}

static void discard(struct block *block)
{
    if (!block)
        return;
    if (block->layer != GPM_LAYER_HANDLE)
        gpm_interval_tree_remove(&ranges, &block->range);
    block->next_spare = spare;
    spare = block;
}

static struct block *new_block(void)
{
    struct block *block = spare;
    if (!block)
        return malloc(sizeof *block);
    spare = block->next_spare;
    return block;
}

static void set_freed_at(struct block *block, uint64_t ticks)
{
    gpm_interval_tree_remove(&ranges, &block->range);
    block->range.valid_until = ticks;
    gpm_interval_tree_add(&ranges, &block->range);
}

static void remember_freed(struct block *block, uint64_t ticks)
{
    struct freed *freed = block->may_be_managed ? &freed_managed : &freed_other;
    struct block **slot = &freed->blocks[freed->count++ % GPM_MAX_FREED_RANGES];
    if (*slot && (*slot)->range.valid_until != BEING_FREED)
        GPM_STORE(freed->forgotten_until,
                  GPM_MAX(freed->forgotten_until, (*slot)->range.valid_until));
    discard(*slot);
    *slot = block;
    set_freed_at(block, ticks);
}

static void account(const struct block *block, int64_t sign, uint64_t ticks)
{
    int64_t bytes = (int64_t)(block->range.end - block->range.start);
    GPM_STORE(changes, changes + 1);
    if (block->group)
        gpm_peaks_add(block->group, (struct gpm_amount){.count = sign, .bytes = sign * bytes},
                      block->id.origin, ticks);
    if (block->group && gpm_timeline_is_on())
        gpm_timeline_add((struct gpm_event){.kind = sign > 0 ? GPM_EVENT_ALLOCATE : GPM_EVENT_FREE,
                                            .node = block->id.origin,
                                            .start = ticks,
                                            .end = ticks,
                                            .bytes = bytes,
                                            .space = block->id.space,
                                            .label = block->id.label,
                                            .thread = gpm_timeline_thread()});
}

/* Returns the block if it is remembered, else NULL. */
static struct block *release(struct block **entry, uint64_t ticks)
{
    struct block *block = *entry;
    gpm_map_remove(&alive, entry);
    account(block, -1, ticks);
    if (gpm_mode_get() & GPM_MODE_HISTORY && block->layer != GPM_LAYER_HANDLE) {
        remember_freed(block, ticks);
        return block;
    }
    discard(block);
    return NULL;
}

/* Kokkos does not say whether an allocation has a header, but the size that CUDA saw does. */
static uint64_t header_size(const struct gpm_allocation *allocation)
{
    struct block **cuda_block = find(GPM_LAYER_CUDA, allocation->address);
    if (cuda_block && (*cuda_block)->range.end - (*cuda_block)->range.start <
                          allocation->header_bytes + allocation->bytes)
        return 0;
    return allocation->header_bytes;
}

static bool may_be_managed(const struct gpm_allocation *allocation)
{
    if (allocation->layer != GPM_LAYER_KOKKOS)
        return allocation->is_managed || allocation->layer == GPM_LAYER_USER;
    struct block **cuda_block = find(GPM_LAYER_CUDA, allocation->address);
    return cuda_block && (*cuda_block)->may_be_managed;
}

static bool add(const struct gpm_allocation *allocation, struct gpm_allocation_id id)
{
    uint64_t ticks = gpm_clock_ticks();
    struct block **entry = find(allocation->layer, allocation->address);
    if (entry)
        release(entry, ticks);

    struct gpm_allocation_group *group = NULL;
    if (id.space && !(group = gpm_peaks_group(id.space, id.label, id.origin)))
        return false;
    if (group && allocation->layer <= GPM_LAYER_CUDA)
        ((struct gpm_memory_space *)gpm_journal_at(group->space))->needs = GPM_PROVIDES_GPU_MEMORY;
    uint64_t start = allocation->address + header_size(allocation);
    bool is_managed = may_be_managed(allocation);
    struct block *block = new_block();
    entry = block ? gpm_map_put(&alive, allocation->layer + 1, allocation->address) : NULL;
    if (!entry) {
        free(block);
        return false;
    }
    *entry = block;
    *block = (struct block){
        .range = {.start = start,
                  .end = start + allocation->bytes,
                  .valid_from = ticks,
                  .valid_until = GPM_STILL_ALIVE},
        .address = allocation->address,
        .owner = allocation->owner,
        .group = group,
        .id = id,
        .layer = allocation->layer,
        .may_be_managed = is_managed,
    };
    if (block->layer != GPM_LAYER_HANDLE)
        gpm_interval_tree_add(&ranges, &block->range);
    account(block, 1, ticks);
    return true;
}

static gpm_ref space_named(const char *name)
{
    static gpm_ref last;
    gpm_ref space = GPM_LOAD(last);
    if (!space || strcmp(gpm_text_at(space), name) != 0)
        GPM_STORE(last, space = gpm_label(name));
    return space;
}

void gpm_memory_allocate(const struct gpm_allocation *allocation)
{
    if (!allocation->address)
        return;
    struct gpm_allocation_id id = {.space = allocation->space ? space_named(allocation->space) : 0,
                                   .label = gpm_label(allocation->label),
                                   .origin = allocation->origin};
    pthread_mutex_lock(&lock);
    bool added = add(allocation, id);
    pthread_mutex_unlock(&lock);
    if (!added)
        gpm_status_drop(&gpm_recorder_status, 1, "no memory to track an allocation");
}

void gpm_memory_free(enum gpm_layer layer, uint64_t address)
{
    pthread_mutex_lock(&lock);
    struct block **entry = find(layer, address);
    if (entry)
        release(entry, gpm_clock_ticks());
    pthread_mutex_unlock(&lock);
}

void gpm_memory_begin_free(uint64_t address)
{
    pthread_mutex_lock(&lock);
    struct block **entry = find(GPM_LAYER_CUDA, address);
    struct block *block = entry ? release(entry, gpm_clock_ticks()) : NULL;
    if (block && block->may_be_managed) {
        set_freed_at(block, BEING_FREED);
        being_freed++;
    }
    pthread_mutex_unlock(&lock);
}

void gpm_memory_end_free(uint64_t address)
{
    pthread_mutex_lock(&lock);
    size_t count = freed_managed.count;
    for (size_t back = 1; being_freed && back <= GPM_MIN(count, GPM_MAX_FREED_RANGES); back++) {
        struct block *block = freed_managed.blocks[(count - back) % GPM_MAX_FREED_RANGES];
        if (block->address == address && block->range.valid_until == BEING_FREED) {
            set_freed_at(block, gpm_clock_ticks());
            being_freed--;
            GPM_STORE(changes, changes + 1);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

uint64_t gpm_memory_changes(void)
{
    return GPM_LOAD(changes);
}

bool gpm_memory_has_forgotten(uint64_t ticks)
{
    return ticks < GPM_LOAD(freed_managed.forgotten_until);
}

void gpm_memory_free_all(uintptr_t owner)
{
    pthread_mutex_lock(&lock);
    struct block **entry;
    for (size_t cursor = 0; (entry = gpm_map_next(&alive, &cursor));) {
        if ((*entry)->owner == owner) {
            release(entry, gpm_clock_ticks());
            cursor--; /* another entry may have moved into its place */
        }
    }
    pthread_mutex_unlock(&lock);
}

/* The search for the piece that starts at `address`. */
struct piece {
    uint64_t address, end;
    const struct block *named, *counted; /* the blocks that give the label, and the space */
};

static bool outranks(const struct block *block, const struct block *other)
{
    if (!other || block->layer != other->layer)
        return !other || block->layer > other->layer;
    return block->range.valid_from > other->range.valid_from;
}

static bool narrow_piece(struct gpm_tree_interval *range, void *context)
{
    struct piece *piece = context;
    const struct block *block = (const struct block *)range;
    if (range->start == range->end)
        return true;
    if (range->start > piece->address) {
        piece->end = GPM_MIN(piece->end, range->start);
        return false;
    }
    piece->end = GPM_MIN(piece->end, range->end);
    if (outranks(block, piece->named))
        piece->named = block;
    if (block->group && outranks(block, piece->counted))
        piece->counted = block;
    return true;
}

void gpm_memory_split(uint64_t address, uint64_t bytes, uint64_t ticks,
                      void (*visit)(struct gpm_allocation_id id, uint64_t bytes, void *context),
                      void *context)
{
    static gpm_ref empty;
    if (!GPM_LOAD(empty))
        GPM_STORE(empty, gpm_text(""));
    const struct gpm_allocation_id unknown = {.label = GPM_LOAD(empty)};
    address = GPM_MIN(address, UINT64_MAX - bytes);
    pthread_mutex_lock(&lock);
    for (uint64_t end = address + bytes; address < end;) {
        struct piece piece = {.address = address, .end = end};
        gpm_interval_tree_search(&ranges, address, end, ticks, narrow_piece, &piece);
        struct gpm_allocation_id id = piece.named ? piece.named->id : unknown;
        id.space = piece.counted ? piece.counted->id.space : 0;
        visit(id, piece.end - address, context);
        address = piece.end;
    }
    pthread_mutex_unlock(&lock);
}

static void keep_id(struct gpm_allocation_id id, uint64_t bytes, void *context)
{
    (void)bytes;
    *(struct gpm_allocation_id *)context = id;
}

struct gpm_allocation_id gpm_memory_identify(uint64_t address)
{
    struct gpm_allocation_id id = {0};
    gpm_memory_split(address, 1, GPM_STILL_ALIVE - 1, keep_id, &id);
    return id;
}
