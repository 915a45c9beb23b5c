#include "src/gprof_mpi.h"

#include "src/journal/shared_rows.h"
#include "src/record/allocations.h"
#include "src/record/call_tree.h"
#include "src/record/detached_ranges.h"
#include "src/record/event_cost.h"
#include "src/runtime/this_thread.h"

/* For the Python package alone: regions of coroutines, which need not nest. */
GPM_EXPORT uint32_t gprof_mpi_start_detached_region(const char *name);
GPM_EXPORT void gprof_mpi_end_detached_region(uint32_t id);

GPM_EXPORT const char *gprof_mpi_version(void)
{
    return PACKAGE_VERSION;
}

GPM_EXPORT void gprof_mpi_push_region(const char *name)
{
    struct gpm_thread *thread = gpm_thread();
    GPM_SAMPLE_HOOK_COST(thread);
    if (thread)
        gpm_push(thread, GPM_TAG_API_REGION, gpm_or_empty(name));
}

GPM_EXPORT void gprof_mpi_pop_region(void)
{
    struct gpm_thread *thread = gpm_thread();
    GPM_SAMPLE_HOOK_COST(thread);
    if (thread)
        gpm_pop(thread, GPM_TAG_API_REGION);
}

uint32_t gprof_mpi_start_detached_region(const char *name)
{
    const uint32_t id = gpm_thread() ? gpm_detached_create(GPM_REGION, name) : 0;
    if (id)
        gpm_detached_start(id);
    return id;
}

void gprof_mpi_end_detached_region(uint32_t id)
{
    if (gpm_thread())
        gpm_detached_destroy(id);
}

GPM_EXPORT void gprof_mpi_stop(void)
{
    if (gpm_thread())
        gpm_pause();
}

GPM_EXPORT void gprof_mpi_start(void)
{
    gpm_mode_set(GPM_MODE_PAUSED, false);
}

GPM_EXPORT void gprof_mpi_name_thread(const char *name)
{
    struct gpm_thread *thread = gpm_thread();
    if (thread)
        gpm_thread_name(thread, gpm_or_empty(name));
}

GPM_EXPORT void gprof_mpi_name_range(const void *start, size_t bytes, const char *name)
{
    struct gpm_thread *thread = gpm_thread();
    if (!thread)
        return;
    gpm_memory_allocate(&(struct gpm_allocation){.layer = GPM_LAYER_USER,
                                                 .address = (uintptr_t)start,
                                                 .bytes = bytes,
                                                 .label = gpm_or_empty(name),
                                                 .origin = gpm_top(thread)});
}

GPM_EXPORT void gprof_mpi_unname_range(const void *start)
{
    if (gpm_thread())
        gpm_memory_free(GPM_LAYER_USER, (uintptr_t)start);
}

GPM_EXPORT void gprof_mpi_add_metadata(const char *key, const char *value)
{
    if (gpm_thread())
        gpm_metadata(gpm_or_empty(key), gpm_or_empty(value));
}
