/* The profiler plug-in that NCCL loads. It passes each event to the library, if that is in the
 * process, and to the site's own plug-in, if there is one.
 *
 * NCCL takes the newest version of the interface that it finds with dlsym. Each version is an ifunc
 * here, so that NCCL finds just those that the site's plug-in has, and no event needs translating.
 * We use no event handles, so those are all the site's. */
#include "collectors/nccl/plugin/site_plugin.h"
#include "collectors/nccl/plugin_events.h"
#include "src/base/errno_guard.h"
#include "src/format/limits.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#pragma weak gprof_mpi_nccl_recorder

/* NCCL gets the number of a context, from 1. A proxy thread may serve another process and pass that
 * one's, so it must not be an address. */
static struct context {
    bool is_taken, is_chained;
    struct gpm_nccl_communicator *communicator;
    void *chained;
} contexts[GPM_MAX_NCCL_COMMUNICATORS];

static int version, wanted;
static int *mask_of_nccl;
static const struct gpm_nccl_profiler *chained;
static int chained_mask; /* the site's plug-in may change it at any time */
/* NCCL 2.27 reports no operations of a group that has no handle. */
static char own_group;

static struct context *context_at(const void *number)
{
    static struct context none;
    return (uintptr_t)number - 1 < GPM_COUNT(contexts) ? &contexts[(uintptr_t)number - 1] : &none;
}

static void update_mask(void)
{
    const int mask = GPM_LOAD(wanted) | GPM_LOAD(chained_mask);
    if (GPM_LOAD(*mask_of_nccl) != mask)
        GPM_STORE(*mask_of_nccl, mask);
}

static int init(void **number, uint64_t id, int *mask, const char *name, int hosts, int size,
                int member, void *logger)
{
    static const int wanted_in[] = {
        [4] = GPM_NCCL_WANTED_IN_V4, [5] = GPM_NCCL_WANTED_IN_V5, [6] = GPM_NCCL_WANTED_IN_V6};
    size_t index = 0;
    while (index < GPM_COUNT(contexts) &&
           __atomic_test_and_set(&contexts[index].is_taken, __ATOMIC_ACQUIRE))
        index++;
    *number = (void *)(index + 1);
    GPM_STORE(mask_of_nccl, mask);
    if (index == GPM_COUNT(contexts))
        return 0;
    struct context *context = &contexts[index];
    context->chained = NULL;
    context->is_chained =
        chained && (version == 4 ? chained->init_v4(&context->chained, &chained_mask, name, id,
                                                    hosts, size, member, logger)
                                 : chained->init(&context->chained, id, &chained_mask, name, hosts,
                                                 size, member, logger)) == 0;
    context->communicator = gprof_mpi_nccl_recorder.open(version, id, name, hosts, size, member);
    if (context->communicator)
        GPM_STORE(wanted, wanted_in[version]);
    update_mask();
    return 0;
}

static int init_v4(void **number, int *mask, const char *name, uint64_t id, int hosts, int size,
                   int member, void *logger)
{
    return init(number, id, mask, name, hosts, size, member, logger);
}

/* The bits of the mask for which NCCL sends an event of this type: its own, and its descendants'.
 * Events that our mask never causes are the site's in any case. */
static int bits_that_cause(uint64_t type)
{
    enum {
        BELOW_TASKS =
            GPM_NCCL_PROXY_OP | GPM_NCCL_PROXY_STEP | GPM_NCCL_KERNEL_CHANNEL | GPM_NCCL_NET_PLUGIN,
        COPY_ENGINE =
            GPM_NCCL_COPY_ENGINE_COLL | GPM_NCCL_COPY_ENGINE_SYNC | GPM_NCCL_COPY_ENGINE_BATCH,
    };
    switch (type) {
    case GPM_NCCL_GROUP_API:
        return ~GPM_NCCL_PROXY_CTRL;
    case GPM_NCCL_COLL_API:
        return GPM_NCCL_COLL_API | GPM_NCCL_COLL | BELOW_TASKS | COPY_ENGINE;
    case GPM_NCCL_P2P_API:
        return GPM_NCCL_P2P_API | GPM_NCCL_P2P | BELOW_TASKS;
    case GPM_NCCL_GROUP:
        return GPM_NCCL_GROUP | GPM_NCCL_COLL | GPM_NCCL_P2P | BELOW_TASKS;
    case GPM_NCCL_COLL:
    case GPM_NCCL_P2P:
        return (int)type | BELOW_TASKS;
    case GPM_NCCL_KERNEL_LAUNCH:
        return GPM_NCCL_KERNEL_LAUNCH;
    case GPM_NCCL_COPY_ENGINE_COLL:
        return COPY_ENGINE;
    default:
        return 0;
    }
}

static int start_event(void *number, void **handle, struct gpm_nccl_event *event)
{
    const uint64_t type = version == 4 ? event->type_in_v4 : event->type;
    const struct context *context = context_at(number);
    const int bits = chained ? bits_that_cause(type) : 0;
    int result = 0;
    *handle = NULL;
    if (chained && context->is_chained && event->parent != &own_group &&
        (!bits || bits & GPM_LOAD(chained_mask)))
        result = chained->start_event(context->chained, handle, event);
    if (chained)
        update_mask();
    if (version == 4 && type == GPM_NCCL_GROUP && !*handle)
        *handle = &own_group;
    if (context->communicator && type & GPM_NCCL_WANTED_IN_V6)
        gprof_mpi_nccl_recorder.start_event(context->communicator, type, event);
    return result;
}

static int stop_event(void *handle)
{
    return chained && handle != &own_group ? chained->stop_event(handle) : 0;
}

static int record_state(void *handle, int state, void *arguments)
{
    return chained && handle != &own_group ? chained->record_state(handle, state, arguments) : 0;
}

static int finalize(void *number)
{
    struct context *context = context_at(number);
    const bool is_due = context->is_chained && (context->chained || version == 4);
    const int result = is_due ? chained->finalize(context->chained) : 0;
    __atomic_clear(&context->is_taken, __ATOMIC_RELEASE);
    return result;
}

static void *profiler_of(void *library, int asked)
{
    char name[32];
    snprintf(name, sizeof name, "ncclProfiler_v%d", asked);
    return library ? dlsym(library, name) : NULL;
}

enum { NEWEST_VERSION = 9 };

static bool has_profiler(void *library)
{
    for (int each = 1; each <= NEWEST_VERSION; each++)
        if (profiler_of(library, each))
            return true;
    return false;
}

/* A site may have installed this plug-in as its own. */
static bool is_this_plugin(void *library)
{
    return library && dlsym(library, "gprof_mpi_is_nccl_plugin");
}

static void *offer(int asked)
{
    static struct gpm_nccl_profiler own = {.start_event = start_event,
                                           .stop_event = stop_event,
                                           .record_state = record_state,
                                           .finalize = finalize};
    GPM_PRESERVE_ERRNO;
    const struct gpm_site_plugin site = gpm_site_plugin(asked);
    const bool has_site_plugin = !is_this_plugin(site.library) && has_profiler(site.library);
    void *theirs = has_site_plugin ? profiler_of(site.library, asked) : NULL;
    const bool can_record = asked >= 4 && asked <= 6 && &gprof_mpi_nccl_recorder &&
                            strcmp(gprof_mpi_nccl_recorder.release, PACKAGE_VERSION) == 0;
    dlerror();
    if (!can_record || site.is_forbidden || (has_site_plugin && !theirs))
        return theirs;
    version = asked;
    chained = theirs;
    own.name = chained ? chained->name : "gprof_mpi";
    if (version == 4)
        own.init_v4 = init_v4;
    else
        own.init = init;
    return &own;
}

GPM_EXPORT const bool gprof_mpi_is_nccl_plugin = true;

/* Versions that we do not know are only passed through. */
#define VERSION_OF_INTERFACE(number)                                                               \
    __attribute__((used)) static void (*resolve_v##number(void))(void)                             \
    {                                                                                              \
        return (void (*)(void))offer(number);                                                      \
    }                                                                                              \
    GPM_EXPORT void ncclProfiler_v##number(void) __attribute__((ifunc("resolve_v" #number)));

VERSION_OF_INTERFACE(1)
VERSION_OF_INTERFACE(2)
VERSION_OF_INTERFACE(3)
VERSION_OF_INTERFACE(4)
VERSION_OF_INTERFACE(5)
VERSION_OF_INTERFACE(6)
VERSION_OF_INTERFACE(7)
VERSION_OF_INTERFACE(8)
VERSION_OF_INTERFACE(9)
