/* What a copy or memset is called, and from a call's parameters what its record would say. */
#include "collectors/cuda/cupti/backend.h"
#include "collectors/cuda/cupti/driver_calls.h"
#include "src/base/scramble.h"

enum { PAGE_SHIFT = 12, PLACE_BITS = 12, DEVICES = 256 };

/* A page's number, and below it its device and kind. Asking the driver takes longer than all else
 * that a copy costs. */
static uint64_t known_pages[256];
static bool knows_pages;

static struct gpm_space_name device_spaces[DEVICES];

void gpm_copies_start(void)
{
    for (uint32_t device = 0; device < DEVICES; device++)
        device_spaces[device] = gpm_device_space(device);
}

void gpm_copies_forget_places(void)
{
    if (!GPM_LOAD(knows_pages))
        return;
    GPM_STORE(knows_pages, false);
    for (size_t i = 0; i < GPM_COUNT(known_pages); i++)
        GPM_STORE(known_pages[i], 0);
}

static struct gpm_memory_place locate(uint64_t address)
{
    if (!address)
        return (struct gpm_memory_place){.kind = CUPTI_ACTIVITY_MEMORY_KIND_ARRAY};
    uint64_t page = address >> PAGE_SHIFT;
    uint64_t *slot = &known_pages[page * GPM_SCRAMBLE >> 56], known = GPM_LOAD(*slot);
    if (known && known >> PLACE_BITS == page)
        return (struct gpm_memory_place){.kind = known & 15, .device = (uint8_t)(known >> 4)};
    struct gpm_memory_place place = gpm_driver_locate(address);
    GPM_STORE(*slot, page << PLACE_BITS | (uint64_t)place.device << 4 | place.kind);
    GPM_STORE(knows_pages, true);
    return place;
}

const char *gpm_space_of(struct gpm_memory_place place)
{
    switch (place.kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
        return GPM_SPACE_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        return GPM_SPACE_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
        return GPM_SPACE_MANAGED;
    case CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN:
        return NULL;
    default:
        return device_spaces[place.device].text;
    }
}

const char *gpm_copy_name(enum gpm_operation copy)
{
    static const char *const names[GPM_OP_COUNT] = {
        [GPM_OP_OTHER] = "memcpy",
        [GPM_OP_COPY_HTOD] = "memcpy htod",
        [GPM_OP_COPY_HTOD_PAGEABLE] = "memcpy htod pageable",
        [GPM_OP_COPY_DTOH] = "memcpy dtoh",
        [GPM_OP_COPY_DTOH_PAGEABLE] = "memcpy dtoh pageable",
        [GPM_OP_COPY_DTOD] = "memcpy dtod",
        [GPM_OP_COPY_HTOH] = "memcpy htoh",
    };
    return names[copy];
}

static uint64_t address_in(CUmemorytype type, const void *host, CUdeviceptr device)
{
    return type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : type == CU_MEMORYTYPE_ARRAY ? 0 : device;
}

/* The structs that describe 2D, 3D and 3D peer copies have these fields in common. */
#define EXTENT_OF(copy, depth)                                                                     \
    ((copy) ? (struct gpm_copy_extent){.from = address_in((copy)->srcMemoryType, (copy)->srcHost,  \
                                                          (copy)->srcDevice),                      \
                                       .to = address_in((copy)->dstMemoryType, (copy)->dstHost,    \
                                                        (copy)->dstDevice),                        \
                                       .bytes = (copy)->WidthInBytes * (copy)->Height * (depth)}   \
            : (struct gpm_copy_extent){0})

struct gpm_copy_extent gpm_copy_extent(const struct gpm_driver_call *kind, const void *parameters)
{
    const cuMemcpy_params *plain = parameters;
    const cuMemcpyPeer_params *peer = parameters;
    const cuMemcpy2D_v2_params *flat = parameters;
    const cuMemcpy3D_v2_params *solid = parameters;
    const cuMemcpy3DPeer_params *solid_peer = parameters;
    switch (kind->type) {
    case COPY:
        return (struct gpm_copy_extent){plain->src, plain->dst, plain->ByteCount};
    case COPY_PEER:
        return (struct gpm_copy_extent){peer->srcDevice, peer->dstDevice, peer->ByteCount};
    case COPY_2D:
        return EXTENT_OF(flat->pCopy, 1);
    case COPY_3D:
        return EXTENT_OF(solid->pCopy, solid->pCopy->Depth);
    case COPY_3D_PEER:
        return EXTENT_OF(solid_peer->pCopy, solid_peer->pCopy->Depth);
    default:
        return (struct gpm_copy_extent){0};
    }
}

/* The sizes lie in the same place whatever the type of the value. */
static uint64_t filled_bytes(const struct gpm_driver_call *kind, const void *parameters)
{
    const cuMemsetD32_v2_params *line = parameters;
    const cuMemsetD2D32_v2_params *rectangle = parameters;
    return kind->element_bytes *
           (kind->type == FILL ? line->N : rectangle->Width * rectangle->Height);
}

static bool is_pageable(struct gpm_memory_place place)
{
    return place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

static bool is_host(struct gpm_memory_place place)
{
    return is_pageable(place) || place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
}

static enum gpm_operation operation_between(struct gpm_memory_place from,
                                            struct gpm_memory_place to)
{
    if (is_host(from) == is_host(to))
        return is_host(from) ? GPM_OP_COPY_HTOH : GPM_OP_COPY_DTOD;
    if (is_host(from))
        return is_pageable(from) ? GPM_OP_COPY_HTOD_PAGEABLE : GPM_OP_COPY_HTOD;
    return is_pageable(to) ? GPM_OP_COPY_DTOH_PAGEABLE : GPM_OP_COPY_DTOH;
}

bool gpm_copies_describe(const void *driver_call, struct gpm_gpu_copy *copy)
{
    const struct gpm_call_in_progress *call = driver_call;
    if (call->kind->element_bytes) {
        uint64_t bytes = filled_bytes(call->kind, call->parameters);
        if (bytes)
            *copy = (struct gpm_gpu_copy){.tag = GPM_GPU_MEMSET, .name = "memset", .bytes = bytes};
        return bytes;
    }
    struct gpm_copy_extent extent = gpm_copy_extent(call->kind, call->parameters);
    if (!extent.bytes)
        return false;
    struct gpm_memory_place from = locate(extent.from), to = locate(extent.to);
    enum gpm_operation operation = operation_between(from, to);
    bool is_peer = from.kind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE && to.kind == from.kind &&
                   from.device != to.device;
    bool drains = is_pageable(to) || (!call->kind->stream_at && operation != GPM_OP_COPY_DTOD);
    *copy = (struct gpm_gpu_copy){.tag = GPM_TAG(GPM_GPU_COPY, GPM_ROLE_WORK, operation),
                                  .name = is_peer ? GPM_PEER_COPY_NAME : gpm_copy_name(operation),
                                  .bytes = extent.bytes,
                                  .from_space = gpm_space_of(from),
                                  .to_space = gpm_space_of(to),
                                  .blocks = drains || is_pageable(from),
                                  .drains = drains};
    return true;
}
