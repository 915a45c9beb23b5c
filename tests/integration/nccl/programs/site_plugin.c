/* A site's own profiler plug-in for NCCL, with the version INTERFACE. Rank 0 prints all that it is
 * told. It asks for collectives at first, and for sends and receives too after its third event. */
#include "collectors/nccl/abi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef INTERFACE
#define INTERFACE 5
#endif

#define SAY(...) (strcmp(getenv("RANK"), "0") == 0 && printf(__VA_ARGS__) < 0)

static int *own_mask;
static uintptr_t contexts = 100, handles;

static int init(void **context, uint64_t id, int *mask, const char *name, int hosts, int size,
                int member, void *logger)
{
    (void)name, (void)logger;
    *context = (void *)++contexts;
    own_mask = mask;
    *mask = GPM_NCCL_COLL;
    return SAY("init %lx: %d hosts, member %d of %d\n", id, hosts, member, size);
}

#if INTERFACE == 4
static int init_v4(void **context, int *mask, const char *name, uint64_t id, int hosts, int size,
                   int member, void *logger)
{
    return init(context, id, mask, name, hosts, size, member, logger);
}
#endif

static int start_event(void *context, void **handle, struct gpm_nccl_event *event)
{
    *handle = (void *)++handles;
    if (handles == 3)
        *own_mask |= GPM_NCCL_P2P;
    return SAY("start %p of type %lu in %p under %p\n", *handle,
               INTERFACE == 4 ? event->type_in_v4 : event->type, context, event->parent);
}

static int stop_event(void *handle)
{
    return SAY("stop %p\n", handle);
}

static int finalize(void *context)
{
    return SAY("finalize %p\n", context);
}

#define SYMBOL_OF(version) ncclProfiler_v##version
#define SYMBOL(version) SYMBOL_OF(version)
const struct gpm_nccl_profiler SYMBOL(INTERFACE) = {.name = "the site's",
#if INTERFACE == 4
                                                    .init_v4 = init_v4,
#else
                                                    .init = init,
#endif
                                                    .start_event = start_event,
                                                    .stop_event = stop_event,
                                                    .finalize = finalize};
