/* Finds the node of a kernel that is being launched, under the launching thread's open node. */
#ifndef GPM_DEVICE_KERNEL_NODES_H
#define GPM_DEVICE_KERNEL_NODES_H

#include "src/device/backend.h"
#include "src/record/call_tree.h"

struct gpm_node *gpm_kernel_node_slow(struct gpm_thread *thread,
                                      const struct gpm_gpu_request *request);

/* NULL if the journal is full. Only the thread itself may call it. */
GPM_HOT struct gpm_node *gpm_kernel_node(struct gpm_thread *thread,
                                         const struct gpm_gpu_request *request)
{
    struct gpm_node *node = gpm_journal_at(*thread->predicted_child);
    if (GPM_UNLIKELY(!*thread->predicted_child || !request->kernel_id ||
                     (node->tag & GPM_TAG_KIND) != GPM_GPU_KERNEL ||
                     node->kernel_id != request->kernel_id))
        node = gpm_kernel_node_slow(thread, request);
    if (GPM_LIKELY(node))
        thread->predicted_child = &node->next;
    return node;
}

#endif
