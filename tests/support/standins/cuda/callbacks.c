/* The stand-in's subscriber, driver calls and clock. */
#include "tests/support/standins/cuda/activity.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static CUpti_CallbackFunc callback;
static bool calls[STANDIN_NEWER_CALL + 1], resources[CUPTI_CBID_RESOURCE_SIZE];
static bool wants_fatal_errors, is_busy;
static uint32_t last_correlation;
static uint64_t set_time;
static int blocked_count;
static CUpti_TimestampCallbackFunc clients_clock;

void (*standin_on_launch)(const char *kernel, bool has_records);
void (*standin_on_destroy)(void);

/* All copies of this library in a process bind to the first one's variable. */
const void *standin_served_copy;

bool is_served(void)
{
    const void *served = NULL;
    return __atomic_compare_exchange_n(&standin_served_copy, &served, &callback, false,
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
           served == &callback;
}

static CUpti_CallbackFunc subscriber_of(const bool *is_enabled)
{
    return __atomic_load_n(is_enabled, __ATOMIC_RELAXED)
               ? __atomic_load_n(&callback, __ATOMIC_ACQUIRE)
               : NULL;
}

bool standin_fails(const char *what)
{
    const char *failure = getenv("STANDIN_FAIL");
    return failure && strcmp(failure, what) == 0;
}

/* Deep binding keeps the real library's own calls from reaching the stand-in. */
void *standin_real(const char *name)
{
    void *library = dlopen(STANDIN_REAL_CUPTI, RTLD_NOW | RTLD_DEEPBIND);
    if (!library)
        abort();
    return dlsym(library, name);
}

uint64_t standin_now(void)
{
    struct timespec now;
    uint64_t set = __atomic_load_n(&set_time, __ATOMIC_RELAXED);
    if (set)
        return set;
    CUpti_TimestampCallbackFunc clock = __atomic_load_n(&clients_clock, __ATOMIC_RELAXED);
    if (clock)
        return clock();
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void standin_set_time(uint64_t ns)
{
    __atomic_store_n(&set_time, ns, __ATOMIC_RELAXED);
}

void standin_set_busy(bool is_busy_)
{
    __atomic_store_n(&is_busy, is_busy_, __ATOMIC_RELEASE);
}

bool standin_is_busy(void)
{
    return __atomic_load_n(&is_busy, __ATOMIC_ACQUIRE);
}

void standin_fail_fatally(void)
{
#if CUDA_VERSION >= 12030
    if (callback && wants_fatal_errors)
        callback(NULL, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR,
                 &(CUpti_StateData){.notification.result = CUPTI_ERROR_UNKNOWN});
#endif
    cuptiUnsubscribe((CUpti_SubscriberHandle)(void *)&callback);
    activity_shut_down();
}

static void announce(CUpti_CallbackId id, CUcontext context)
{
    if (callback && resources[id])
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){.context = context});
}

void standin_start(void)
{
    if (standin_fails("driver"))
        return;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialise)(void) = tool ? (int (*)(void))dlsym(tool, "InitializeInjection") : NULL;
    if (initialise)
        initialise();
    activity_start_driver();
    announce(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL);
    const char *host = getenv("STANDIN_HOST");
    for (uint32_t id = 0; id < 2; id++)
        standin_emit(&(CUpti_ActivityDevice5){.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                                              .globalMemorySize = STANDIN_GPU_MEMORY,
                                              .numMultiprocessors = 132,
                                              .maxWarpsPerMultiprocessor = 64,
                                              .maxBlocksPerMultiprocessor = 32,
                                              .maxSharedMemoryPerMultiprocessor = 228 << 10,
                                              .maxRegistersPerMultiprocessor = 65536,
                                              .computeCapabilityMajor = 9,
                                              .id = id,
                                              .uuid.bytes[14] = (char)(host ? *host : 0),
                                              .uuid.bytes[15] = (char)id,
                                              .name = "Stand-in",
                                              .isCudaVisible = 1},
                     sizeof(CUpti_ActivityDevice5));
}

void standin_destroy_context(int device)
{
    announce(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, STANDIN_CONTEXT(device));
    if (standin_on_destroy)
        standin_on_destroy();
}

void standin_unload_code(void)
{
    announce(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, STANDIN_CONTEXT(0));
}

void standin_load_code(const void *cubin, size_t size)
{
    CUpti_ModuleResourceData code = {.pCubin = cubin, .cubinSize = size};
    if (callback && resources[CUPTI_CBID_RESOURCE_MODULE_LOADED])
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED,
                 &(CUpti_ResourceData){.context = STANDIN_CONTEXT(0), .resourceDescriptor = &code});
}

void standin_skip_correlation_ids(uint32_t count)
{
    __atomic_add_fetch(&last_correlation, count, __ATOMIC_RELAXED);
}

int standin_blocked_count(void)
{
    return __atomic_load_n(&blocked_count, __ATOMIC_ACQUIRE);
}

uint32_t standin_call(struct standin_call call)
{
    static const uint64_t zeros[32]; /* a real call always has parameters */
    uint64_t kept = 0;
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
                               .functionParams = call.parameters ? call.parameters : zeros,
                               .symbolName = call.kernel,
                               .context = STANDIN_CONTEXT(call.device),
                               .correlationData = &kept,
                               .correlationId =
                                   __atomic_add_fetch(&last_correlation, 1, __ATOMIC_RELAXED)};
    CUpti_CallbackFunc subscriber = subscriber_of(&calls[call.id]);
    if (subscriber)
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, call.id, &data);
    bool has_records = activity_begin_call();
    if (call.run)
        call.run(&call);
    if (call.is_captured)
        announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, data.context);
    else if (standin_on_launch && call.kernel && !call.result)
        standin_on_launch(call.kernel, has_records);
    if (call.waits_for_host)
        standin_set_busy(true);
    for (uint64_t now; call.blocks_until && (now = standin_now()) < call.blocks_until;)
        nanosleep(&(struct timespec){.tv_nsec = (long)((call.blocks_until - now) % 1000000000)}, 0);
    if (call.blocks_while)
        __atomic_add_fetch(&blocked_count, 1, __ATOMIC_RELEASE);
    while (call.blocks_while && __atomic_load_n(call.blocks_while, __ATOMIC_ACQUIRE))
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, 0);
    data.callbackSite = CUPTI_API_EXIT;
    data.functionReturnValue = &call.result;
    /* The return goes to whoever subscribes by then, or to nobody. */
    if ((subscriber = subscriber_of(&calls[call.id])))
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, call.id, &data);
    return data.correlationId;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = CUPTI_API_VERSION + (standin_fails("version") ? 10000 : 0);
    const char *claimed = getenv("STANDIN_VERSION");
    if (claimed)
        *version = (uint32_t)strtoul(claimed, NULL, 10);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    *str = result ? "STANDIN_ERROR" : "CUPTI_SUCCESS";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = standin_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    *deviceId = (uint32_t)((uintptr_t)context - (uintptr_t)STANDIN_CONTEXT(0));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *userdata)
{
    if (callback || standin_fails("subscriber") || !is_served())
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    (void)userdata;
    *subscriber = (CUpti_SubscriberHandle)(void *)&callback;
    __atomic_store_n(&callback, function, __ATOMIC_RELEASE);
    return CUPTI_SUCCESS;
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

void standin_start_cupti_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_for_ever, NULL);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    if ((void *)subscriber != (void *)&callback || !callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    __atomic_store_n(&callback, NULL, __ATOMIC_RELEASE);
    for (size_t id = 0; id <= STANDIN_NEWER_CALL; id++)
        __atomic_store_n(&calls[id], false, __ATOMIC_RELAXED);
    memset(resources, 0, sizeof resources);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    if ((void *)subscriber != (void *)&callback || !callback)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE || domain == CUPTI_CB_DOMAIN_DRIVER_API)
        __atomic_store_n(&(domain == CUPTI_CB_DOMAIN_RESOURCE ? resources : calls)[cbid], enable,
                         __ATOMIC_RELAXED);
    else
        wants_fatal_errors = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    bool is_newer = domain == CUPTI_CB_DOMAIN_DRIVER_API && cbid == STANDIN_NEWER_CALL;
    *name = is_newer ? getenv("STANDIN_NEWER_CALL") : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

#if CUDA_VERSION >= 12030
CUptiResult cuptiGetGraphExecId(CUgraphExec graphExec, uint32_t *pId)
{
    *pId = (uint32_t)(uintptr_t)graphExec;
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    if (!is_served())
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    __atomic_store_n(&clients_clock, funcTimestamp, __ATOMIC_RELAXED);
    return CUPTI_SUCCESS;
}
