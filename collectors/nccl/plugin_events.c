/* API events come on the calling thread, before anything can block. A launch event comes on the
 * thread that launches, which for a non-blocking communicator is one of NCCL's. Collective and
 * point-to-point events come after the launch, or from a host callback of CUDA. */
#include "collectors/nccl/plugin_events.h"

#include "collectors/nccl/kernels.h"
#include "collectors/nccl/ranges.h"
#include "src/base/errno_guard.h"
#include "src/device/helper_threads.h"
#include "src/journal/labels.h"
#include "src/record/call_tree.h"
#include "src/runtime/this_thread.h"

static struct gpm_nccl_communicator *open_communicator(int version, uint64_t id, const char *name,
                                                       int hosts, int size, int member)
{
    GPM_PRESERVE_ERRNO;
    struct gpm_nccl_communicator *communicator =
        gpm_thread() ? gpm_nccl_communicator_add(version, id) : NULL;
    if (!communicator)
        return NULL;
    struct gpm_nccl_communicators_row *row = communicator->row;
    gpm_nccl_communicator_join(communicator, size, member);
    row->hosts = hosts;
    row->name = name && *name ? gpm_label(name) : 0;
    return communicator;
}

/* With no range to stand for it, the call gets a node of its own, which has no time. */
static void count_without_range(struct gpm_thread *thread,
                                struct gpm_nccl_communicator *communicator,
                                struct gpm_nccl_call *call)
{
    const uint32_t tag =
        GPM_TAG(GPM_NCCL, GPM_ROLE_COMMUNICATION, gpm_nccl_operation(call->function));
    gpm_helper_begin_push(thread);
    call->node = gpm_child(thread, tag, gpm_nccl_function_name(call->function));
    if (call->node) {
        gpm_enter_untimed(thread, call->node);
        gpm_leave(thread, call->node);
    }
    gpm_helper_end_push(thread);
    call->awaits_kernel = true;
    gpm_nccl_count_call(communicator, call);
}

static bool is_rooted(enum gpm_nccl_function function)
{
    return gpm_nccl_operation(function) == GPM_OP_OTHER;
}

static void on_api_call(struct gpm_thread *thread, struct gpm_nccl_communicator *communicator,
                        struct gpm_nccl_call call)
{
    if (call.function != GPM_NCCL_NO_FUNCTION &&
        !gpm_nccl_count_open_range(thread, communicator, &call))
        count_without_range(thread, communicator, &call);
}

static void on_task(struct gpm_thread *thread, struct gpm_nccl_communicator *communicator,
                    struct gpm_nccl_task task, int peer)
{
    if (task.function == GPM_NCCL_NO_FUNCTION)
        return;
    if (task.function == GPM_NCCL_ALL_GATHER || task.function == GPM_NCCL_BROADCAST)
        task.elements.datatype = 0; /* NCCL has rewritten them as bytes by now */
    const bool is_collective = gpm_nccl_is_collective(task.function);
    struct gpm_nccl_call call = {.function = task.function,
                                 .elements = task.elements,
                                 .peer = is_collective && !is_rooted(task.function) ? -1 : peer};
    if (!gpm_nccl_has_ranges() && communicator->version == 4) {
        count_without_range(thread, communicator, &call);
        gpm_nccl_skip_launch(communicator);
    }
    if (!gpm_nccl_has_ranges() && !is_collective && !gpm_nccl_was_capturing(communicator))
        gpm_nccl_count_messages(communicator, &call);
    if (is_collective || communicator->version == 4)
        gpm_nccl_describe(communicator, &task);
}

static void start_event(struct gpm_nccl_communicator *communicator, uint64_t type,
                        const struct gpm_nccl_event *event)
{
    struct gpm_thread *thread = gpm_thread();
    if (!thread)
        return;
    if (type == GPM_NCCL_COLL_API) {
        const enum gpm_nccl_function function = gpm_nccl_function(event->coll_api.function);
        on_api_call(thread, communicator,
                    (struct gpm_nccl_call){.function = function,
                                           .elements = gpm_nccl_elements(event->coll_api.datatype,
                                                                         event->coll_api.count),
                                           .peer = is_rooted(function) ? event->coll_api.root : -1,
                                           .is_captured = event->coll_api.is_captured});
    } else if (type == GPM_NCCL_P2P_API) {
        on_api_call(thread, communicator,
                    (struct gpm_nccl_call){.function = gpm_nccl_function(event->p2p_api.function),
                                           .elements = gpm_nccl_elements(event->p2p_api.datatype,
                                                                         event->p2p_api.count),
                                           .peer = -1,
                                           .is_captured = event->p2p_api.is_captured});
    } else if (type == GPM_NCCL_KERNEL_LAUNCH) {
        gpm_nccl_launch(communicator);
    } else if (type == GPM_NCCL_COPY_ENGINE_COLL) {
        gpm_nccl_skip_launch(communicator);
    } else if (type == GPM_NCCL_COLL) {
        on_task(thread, communicator,
                (struct gpm_nccl_task){gpm_nccl_function(event->coll.function),
                                       gpm_nccl_elements(event->coll.datatype, event->coll.count),
                                       event->coll.algorithm, event->coll.protocol},
                event->coll.root);
    } else if (type == GPM_NCCL_P2P) {
        on_task(thread, communicator,
                (struct gpm_nccl_task){
                    .function = gpm_nccl_function(event->p2p.function),
                    .elements = gpm_nccl_elements(event->p2p.datatype, event->p2p.count)},
                event->p2p.peer);
    }
}

const struct gpm_nccl_recorder gprof_mpi_nccl_recorder = {PACKAGE_VERSION, open_communicator,
                                                          start_event};
