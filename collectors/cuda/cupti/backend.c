/* The plug-in's entry point: subscribes to CUPTI, and gives the library its struct gpm_backend. */
#include "collectors/cuda/cupti/backend.h"
#include "src/base/errno_guard.h"
#include "src/base/float_env.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

const struct gpm_device_events *gpm_events;
bool gpm_has_managed_memory;
uint32_t gpm_cupti_version;

/* The records of work. */
static const CUpti_ActivityKind activity_kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET};

static CUpti_SubscriberHandle subscriber;
static pthread_mutex_t uvm_start_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t start_time; /* on CUPTI's clock */
static bool has_uvm, is_stopped;
/* After a fatal error CUPTI shuts itself down, and a call of ours could start it again. */
static bool has_failed;

/* The library takes any other call that changes CUPTI's state for the start of another client. */
static _Thread_local bool is_in_own_call;
#define OWN_CALL(call)                                                                             \
    (GPM_LOAD(has_failed) ? CUPTI_ERROR_NOT_INITIALIZED                                            \
                          : (is_in_own_call = true, end_own_call(call)))

static CUptiResult end_own_call(CUptiResult result)
{
    is_in_own_call = false;
    return result;
}

static bool is_own_call(void)
{
    return is_in_own_call;
}

const char *gpm_cupti_error(CUptiResult result)
{
    const char *name = NULL;
    cuptiGetResultString(result, &name);
    return name ? name : "an unknown CUPTI error";
}

static CUptiResult configure_uvm_counters(bool on)
{
    enum { TRANSFER_KINDS = 3 };
    static const CUpti_ActivityUnifiedMemoryCounterKind counters[] = {
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THROTTLING};
    CUpti_ActivityUnifiedMemoryCounterConfig config[GPM_COUNT(counters)];
    for (size_t i = 0; i < GPM_COUNT(counters); i++)
        config[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
            .kind = counters[i],
            .enable = on};
    return OWN_CALL(cuptiActivityConfigureUnifiedMemoryCounter(
        config, gpm_events->wants_faults ? GPM_COUNT(counters) : TRANSFER_KINDS));
}

static CUptiResult switch_records(CUpti_ActivityKind kind, bool on)
{
    return OWN_CALL(on ? cuptiActivityEnable(kind) : cuptiActivityDisable(kind));
}

/* CUPTI refuses unified-memory records until cuInit has finished. */
static void start_uvm(void)
{
    pthread_mutex_lock(&uvm_start_lock);
    if (!GPM_LOAD(has_uvm) && !is_stopped) {
        CUptiResult result = configure_uvm_counters(true);
        if (!result)
            result = switch_records(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, true);
        char reason[200];
        snprintf(reason, sizeof reason, "CUPTI refused the counters (%s)", gpm_cupti_error(result));
        gpm_events->uvm.started(result ? reason : NULL);
        GPM_STORE(has_uvm, !result);
    }
    pthread_mutex_unlock(&uvm_start_lock);
}

static void on_module(const CUpti_ModuleResourceData *code)
{
    gpm_device_code_inspect(code->pCubin, code->cubinSize);
    if (gpm_events->probe.load_code)
        gpm_events->probe.load_code(code->pCubin, code->cubinSize);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    GPM_PRESERVE_ERRNO;
    GPM_PRESERVE_FLOAT_ENV;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED)
        gpm_captures_node_created();
    else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        on_module(resource->resourceDescriptor);
    else if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED)
        start_uvm();
    else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        gpm_events->memory.free_all((uintptr_t)resource->context);
    if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING ||
        id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        gpm_callbacks_note_unload();
}

#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_3
static void on_fatal_error(const CUpti_StateData *state)
{
    GPM_PRESERVE_ERRNO;
    if (!__atomic_exchange_n(&has_failed, true, __ATOMIC_ACQ_REL))
        gpm_events->failed(gpm_cupti_error(state->notification.result));
}
#endif

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    if (GPM_LIKELY(domain == CUPTI_CB_DOMAIN_DRIVER_API))
        gpm_callbacks_handle(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_3
    else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR)
        on_fatal_error(data);
#endif
}

/* The driver calls that a probe makes from inside a callback are not the application's work. */
static void on_callback_with_probe(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void *data)
{
    GPM_PRESERVE_ERRNO;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || !gpm_events->probe.is_own_call())
        on_callback(unused, domain, id, data);
}

static void flush_with(uint32_t flags)
{
    if (!GPM_LOAD(has_failed))
        cuptiActivityFlushAll(flags);
}

/* The lock keeps another thread's search from coming between a search and its flush. */
static void flush(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    flush_with(0);
    if (!GPM_LOAD(has_failed) && gpm_activity_buffers_search(start_time)) {
        flush_with(0);
        if (!GPM_LOAD(has_failed))
            gpm_activity_buffers_search(start_time);
    }
    pthread_mutex_unlock(&lock);
}

static bool has_managed_memory(void)
{
    return GPM_LOAD(gpm_has_managed_memory);
}

/* This brings the last unified-memory records, and takes 2 s even where there are none. */
static void stop_uvm(void)
{
    if (!__atomic_exchange_n(&has_uvm, false, __ATOMIC_ACQ_REL))
        return;
    switch_records(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, false);
    flush_with(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    configure_uvm_counters(false);
}

static void flush_last(void)
{
    flush_with(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (has_managed_memory())
        stop_uvm();
}

static bool switch_kernel_records(bool on)
{
    return switch_records(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, on) == CUPTI_SUCCESS;
}

static CUptiResult switch_all_kinds(bool on)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; i < GPM_COUNT(activity_kinds); i++) {
        CUptiResult next = switch_records(activity_kinds[i], on);
        result = result ? result : next;
    }
    return result;
}

static bool switch_work_records(bool on)
{
    return switch_all_kinds(on) == CUPTI_SUCCESS;
}

static void stop_records(void)
{
    pthread_mutex_lock(&uvm_start_lock);
    is_stopped = true;
    pthread_mutex_unlock(&uvm_start_lock);
    switch_records(CUPTI_ACTIVITY_KIND_DEVICE, false);
    switch_all_kinds(false);
}

/* The buffer callbacks cannot be unregistered. They are idle until a kind is enabled, and a client
 * that enables one replaces them first. cuptiFinalize is not safe while other threads use CUDA. */
static void detach(void)
{
    flush_with(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    stop_uvm();
    if (!GPM_LOAD(has_failed))
        cuptiUnsubscribe(subscriber);
}

static CUptiResult start_tracing(void)
{
    static const CUpti_CallbackId resources[] = {
        CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED};
    CUptiResult result = OWN_CALL(
        cuptiActivityRegisterCallbacks(gpm_activity_buffer_request, gpm_activity_buffer_complete));
    if (!result)
        result = switch_records(CUPTI_ACTIVITY_KIND_DEVICE, true);
    if (!result)
        result = switch_all_kinds(true);
    for (size_t i = 0; i < GPM_COUNT(resources) && !result; i++)
        result = cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
#if GPM_OLDEST_CUPTI >= GPM_CUPTI_12_3
    if (!result)
        result =
            cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
#endif
    return result ? result : gpm_driver_calls_enable(subscriber);
}

static bool is_built_for(uint32_t version)
{
    return version >= GPM_OLDEST_CUPTI && version <= GPM_NEWEST_CUPTI;
}

GPM_EXPORT bool gpm_backend_attach(const struct gpm_device_events *events,
                                   struct gpm_backend *backend)
{
    if (strcmp(events->version, PACKAGE_VERSION) != 0) {
        snprintf(backend->error, sizeof backend->error, "the CUPTI module is of another release");
        return false;
    }
    uint32_t version = 0;
    if (cuptiGetVersion(&version) != CUPTI_SUCCESS || !is_built_for(version)) {
        snprintf(backend->error, sizeof backend->error,
                 "the program has CUPTI version %u, and this build reads %u to %u; build gprof_mpi "
                 "with the program's CUDA toolkit",
                 version, GPM_OLDEST_CUPTI, GPM_NEWEST_CUPTI);
        return false;
    }
    gpm_events = events;
    gpm_cupti_version = version;
    cuptiGetTimestamp(&start_time);
    gpm_copies_start();
    /* Before tracing starts, because a buffer that CUPTI delivers can lead to a call of these. */
    backend->flush = flush;
    backend->flush_last = flush_last;
    backend->switch_kernel_records = switch_kernel_records;
    backend->switch_records = switch_work_records;
    backend->events = gpm_event_functions;
    backend->describe_copy = gpm_copies_describe;
    backend->is_capturing = gpm_is_capturing;
    backend->has_managed_memory = has_managed_memory;
    backend->stop_records = stop_records;
    backend->detach = detach;
    GPM_STORE(backend->is_own_call, is_own_call); /* a client's thread may be reading it */
    CUptiResult result = OWN_CALL(cuptiSubscribe(
        &subscriber, events->probe.wait ? on_callback_with_probe : on_callback, NULL));
    if (!result && (result = start_tracing())) {
        cuptiUnsubscribe(subscriber);
        stop_records();
    }
    if (result) {
        snprintf(backend->error, sizeof backend->error, "%s (%s)",
                 result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                     ? "another tool is using CUPTI"
                     : "CUPTI did not start",
                 gpm_cupti_error(result));
        return false;
    }
    return true;
}
