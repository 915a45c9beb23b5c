/* Translates CUPTI's activity records. They are read through the structs of CUDA 12.0, which later
 * releases have only extended; record_layouts.h must list each field read here. */
#include "collectors/cuda/cupti/backend.h"

#include <stdio.h>

static void on_device(const CUpti_ActivityDevice4 *record)
{
    CUuuid uuid = record->isMigEnabled ? record->migUuid : record->uuid;
    char text[200];
    int length = snprintf(text, sizeof text, "%.120s %s", record->name ? record->name : "",
                          record->isMigEnabled ? "MIG" : "GPU");
    for (size_t i = 0; i < sizeof uuid.bytes; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        length +=
            sprintf(text + length, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid.bytes[i]);
    }
    struct gpm_devices_row device = GPM_ROW(
        devices, .device = record->id, .major = record->computeCapabilityMajor,
        .minor = record->computeCapabilityMinor, .multiprocessors = record->numMultiprocessors,
        .warps = record->maxWarpsPerMultiprocessor, .blocks = record->maxBlocksPerMultiprocessor,
        .registers = record->maxRegistersPerMultiprocessor,
        .shared_bytes = record->maxSharedMemoryPerMultiprocessor);
    if (record->isCudaVisible)
        gpm_events->records.device(&device, text, record->globalMemorySize);
}

/* The records of all GPU operations have these fields. */
#define OPERATION(tag_, record)                                                                    \
    .tag = (tag_), .correlation_id = (record)->correlationId, .device = (record)->deviceId,        \
    .stream = (record)->streamId, .graph = (record)->graphId, .start = (record)->start,            \
    .end = (record)->end

static void on_kernel(const CUpti_ActivityKernel9 *record)
{
    gpm_events->records.operation(&(struct gpm_gpu_operation){
        OPERATION(GPM_GPU_KERNEL, record), .name = record->name ? record->name : "",
        .shape = {.device = record->deviceId,
                  .grid_x = record->gridX,
                  .grid_y = record->gridY,
                  .grid_z = record->gridZ,
                  .block_x = record->blockX,
                  .block_y = record->blockY,
                  .block_z = record->blockZ,
                  .registers = record->registersPerThread,
                  .shared_bytes = record->staticSharedMemory + record->dynamicSharedMemory}});
}

static const char *space_of(uint8_t memory_kind, uint32_t device)
{
    return gpm_space_of((struct gpm_memory_place){.kind = memory_kind, .device = (uint8_t)device});
}

static enum gpm_operation operation_of_copy(const CUpti_ActivityMemcpy5 *record)
{
    switch (record->copyKind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return record->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ? GPM_OP_COPY_HTOD_PAGEABLE
                                                                      : GPM_OP_COPY_HTOD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return record->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ? GPM_OP_COPY_DTOH_PAGEABLE
                                                                      : GPM_OP_COPY_DTOH;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return GPM_OP_COPY_HTOH;
    case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN:
        return GPM_OP_OTHER;
    default:
        return GPM_OP_COPY_DTOD;
    }
}

/* From CUDA 12.8 on, one record can stand for several copies of a batch. The field that says how
 * many follows those of CUDA 12.0. */
static uint64_t piece_count(const CUpti_ActivityMemcpy5 *record)
{
    return gpm_cupti_version >= GPM_CUPTI_12_8 ? *(const uint64_t *)(record + 1) : 1;
}

static void on_copy(const CUpti_ActivityMemcpy5 *record)
{
    enum gpm_operation copy = operation_of_copy(record);
    gpm_events->records.operation(&(struct gpm_gpu_operation){
        OPERATION(GPM_TAG(GPM_GPU_COPY, GPM_ROLE_WORK, copy), record), .name = gpm_copy_name(copy),
        .bytes = record->bytes, .pieces = piece_count(record),
        .from_space = space_of(record->srcKind, record->deviceId),
        .to_space = space_of(record->dstKind, record->deviceId)});
}

static void on_peer_copy(const CUpti_ActivityMemcpyPtoP4 *record)
{
    gpm_events->records.operation(&(struct gpm_gpu_operation){
        OPERATION(GPM_TAG(GPM_GPU_COPY, GPM_ROLE_WORK, GPM_OP_COPY_DTOD), record),
        .name = GPM_PEER_COPY_NAME, .bytes = record->bytes,
        .from_space = space_of(record->srcKind, record->srcDeviceId),
        .to_space = space_of(record->dstKind, record->dstDeviceId)});
}

static void on_memset(const CUpti_ActivityMemset4 *record)
{
    gpm_events->records.operation(&(struct gpm_gpu_operation){
        OPERATION(GPM_GPU_MEMSET, record), .name = "memset", .bytes = record->bytes});
}

static void on_transfer(const CUpti_ActivityUnifiedMemoryCounter2 *record,
                        enum gpm_direction direction)
{
    static const enum gpm_cause causes[] = {
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_UNKNOWN] = GPM_CAUSE_UNKNOWN,
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER] = GPM_CAUSE_USER,
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE] = GPM_CAUSE_COHERENCE,
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH] = GPM_CAUSE_PREFETCH,
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION] = GPM_CAUSE_EVICTION,
        [CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_ACCESS_COUNTERS] =
            GPM_CAUSE_ACCESS_COUNTERS};
    enum gpm_cause cause =
        record->flags < GPM_COUNT(causes) ? causes[record->flags] : GPM_CAUSE_UNKNOWN;
    bool leaves_device = direction == GPM_DTOH || cause == GPM_CAUSE_EVICTION;
    gpm_events->records.migration(
        &(struct gpm_uvm_event){.direction = direction,
                                .cause = cause,
                                .device = leaves_device ? record->srcId : record->dstId,
                                .start = record->start,
                                .end = record->end,
                                .address = record->address,
                                .amount = record->value});
}

static void on_fault(const CUpti_ActivityUnifiedMemoryCounter2 *record, enum gpm_fault fault)
{
    /* For thrashing, srcId has a bit for each device that took part. */
    uint32_t device = record->srcId;
    if (fault == GPM_THRASHING && device)
        device = (uint32_t)__builtin_ctz(device);
    gpm_events->records.migration(
        &(struct gpm_uvm_event){.is_fault = true,
                                .fault = fault,
                                .device = device,
                                .start = record->start,
                                .end = record->end,
                                .address = record->address,
                                .amount = fault == GPM_GPU_FAULT ? record->value : 1});
}

static void on_uvm(const CUpti_ActivityUnifiedMemoryCounter2 *record)
{
    GPM_STORE(gpm_has_managed_memory, true);
    switch (record->counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
        on_transfer(record, GPM_HTOD);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
        on_transfer(record, GPM_DTOH);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
        on_transfer(record, GPM_DTOD);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
        on_fault(record, GPM_CPU_FAULT);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
        on_fault(record, GPM_GPU_FAULT);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING:
        on_fault(record, GPM_THRASHING);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THROTTLING:
        on_fault(record, GPM_THROTTLING);
        break;
    default:
        break;
    }
}

void gpm_record_handle(const CUpti_Activity *record)
{
    const void *any = record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        on_kernel(any);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        on_copy(any);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        on_peer_copy(any);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        on_memset(any);
    else if (record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        on_uvm(any);
    else if (record->kind == CUPTI_ACTIVITY_KIND_DEVICE)
        on_device(any);
}

/* The records of all GPU operations have their times in the same place. */
size_t gpm_record_finished_size(const void *bytes, size_t room, uint64_t since, uint64_t until)
{
    const CUpti_ActivityMemset4 *record = bytes;
    size_t size = 0;
    if (room < sizeof record->kind)
        return 0;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        size = sizeof(CUpti_ActivityKernel9);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        size = sizeof(CUpti_ActivityMemcpy5);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        size = sizeof(CUpti_ActivityMemcpyPtoP4);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        size = sizeof(CUpti_ActivityMemset4);
    if (!size || size > room || record->start < since || record->end < record->start ||
        record->end > until)
        return 0;
    /* Eight bytes into a kernel's record, its start time would pass for a copy's size. */
    return record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || record->bytes < since ? size
                                                                                          : 0;
}
