#include "collectors/nvtx/thread_state.h"

#include "src/runtime/this_thread.h"

struct gpm_status gpm_nvtx_status;
struct gpm_thread_slot gpm_nvtx_slot = {.bytes = sizeof(struct gpm_nvtx_thread)};

static void prepare(struct gpm_nvtx_thread *state)
{
    *state =
        (struct gpm_nvtx_thread){.is_ready = true,
                                 .handles = GPM_MAP_OF(void *),
                                 .fields = GPM_MAP_OF(struct gpm_nvtx_field),
                                 .values = GPM_MAP_OF(void *),
                                 .integer_rows = GPM_MAP_OF(struct gpm_nvtx_field_row),
                                 .name = GPM_ARRAY_OF(char),
                                 .detached_pushes = GPM_ARRAY_OF(struct gpm_nvtx_detached_push)};
    gpm_status_set(&gpm_nvtx_status, GPM_ACTIVE, NULL);
}

struct gpm_thread *gpm_nvtx_thread(void)
{
    struct gpm_thread *thread = gpm_thread();
    if (thread && GPM_UNLIKELY(!gpm_nvtx_state(thread)->is_ready))
        prepare(gpm_nvtx_state(thread));
    return thread;
}
