#include "src/device/kernel_nodes.h"

#include "src/base/scramble.h"
#include "src/device/activity_records.h"
#include "src/device/thread_calls.h"

#include <string.h>

/* A kernel's name can take a thousand bytes, so it is read only if its id is not known here. */
struct gpm_node *gpm_kernel_node_slow(struct gpm_thread *thread,
                                      const struct gpm_gpu_request *request)
{
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    gpm_ref parent = gpm_journal_ref(thread->top);
    uint64_t hash = (request->kernel_id + parent) * GPM_SCRAMBLE;
    struct gpm_known_kernel *known = &calls->kernels[(hash >> 32) % GPM_COUNT(calls->kernels)];
    if (request->kernel_id && known->id == request->kernel_id && known->parent == parent &&
        !thread->top->is_in_call)
        return gpm_journal_at(*thread->predicted_child = known->node);
    struct gpm_node *node =
        gpm_child_slow(thread, gpm_activity_kernel_tag(request->kernel), request->kernel);
    /* A node for what went past a limit counts a loss each time. */
    if (node && strcmp(gpm_text_at(node->name), GPM_OVERFLOW_LABEL) != 0) {
        *known = (struct gpm_known_kernel){request->kernel_id, node->parent, gpm_journal_ref(node)};
        node->kernel_id = request->kernel_id;
    }
    return node;
}
