/* The allocations that the collectors have seen, and which of them an address belongs to.
 * Any thread may call these; they take a lock. */
#ifndef GPM_RECORD_ALLOCATIONS_H
#define GPM_RECORD_ALLOCATIONS_H

#include "src/format/journal_layout.h"

/* Who reported an allocation. Where allocations overlap, the later layer in this list names the
 * bytes. */
enum gpm_layer {
    GPM_LAYER_HANDLE, /* counted, but known by a handle and not by an address */
    GPM_LAYER_CUDA,
    GPM_LAYER_KOKKOS,
    GPM_LAYER_USER, /* a name for memory that is counted elsewhere, or not at all */
};

struct gpm_allocation {
    enum gpm_layer layer;
    uint64_t address, bytes;
    uint64_t header_bytes; /* that may lie between the address and the data */
    const char *space, *label;
    gpm_ref origin; /* the node that was open at the allocation */
    bool is_managed;
    uintptr_t owner; /* see gpm_memory_free_all */
};

/* What an address belongs to. In no known allocation, the label is empty and the rest is 0. */
struct gpm_allocation_id {
    gpm_ref space, label, origin;
};

/* An allocation at an address that is still taken in its layer ends the earlier one. */
void gpm_memory_allocate(const struct gpm_allocation *allocation);
/* Does nothing for an unknown address. */
void gpm_memory_free(enum gpm_layer layer, uint64_t address);
/* For CUDA's frees, which wait for kernels. The allocation is gone at once, since another thread
 * may get its address. Until gpm_memory_end_free, the kernels may still move managed memory. */
void gpm_memory_begin_free(uint64_t address);
void gpm_memory_end_free(uint64_t address);
/* Frees all that was allocated with this owner, such as a CUDA context. */
void gpm_memory_free_all(uintptr_t owner);

struct gpm_allocation_id gpm_memory_identify(uint64_t address);

/* Whether some managed memory that was alive at `ticks` is no longer remembered. */
bool gpm_memory_has_forgotten(uint64_t ticks);

/* Cuts a range into the pieces that belonged to one allocation, or to none, at `ticks`. The sizes
 * add up to `bytes`. Freed allocations are remembered only in GPM_MODE_HISTORY. `visit` runs
 * under the lock. */
void gpm_memory_split(uint64_t address, uint64_t bytes, uint64_t ticks,
                      void (*visit)(struct gpm_allocation_id id, uint64_t bytes, void *context),
                      void *context);
/* Goes up whenever gpm_memory_identify may give another answer. */
uint64_t gpm_memory_changes(void);

#endif
