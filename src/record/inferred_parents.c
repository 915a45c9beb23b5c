#include "src/record/inferred_parents.h"

#include "src/journal/strings.h"
#include "src/record/node.h"
#include "src/record/time_bins.h"

struct gpm_node *gpm_inferred_node(struct gpm_thread *thread, const struct gpm_node *range)
{
    const gpm_ref root = gpm_journal_ref(thread->root), key = gpm_journal_ref(range);
    struct gpm_node *node = gpm_node_index_find(&thread->nodes, root, GPM_INFERRED, key);
    if (node || gpm_node_limit_reached())
        return node;
    node = gpm_node_new(root, GPM_INFERRED, gpm_text("(other thread, inferred)"), 0);
    if (node)
        GPM_STORE(node->inferred_parent, key);
    return gpm_node_index_add(&thread->nodes, key, node);
}

void gpm_inferred_leave(struct gpm_thread *thread, uint64_t now, int64_t time)
{
    struct gpm_node *node = thread->top;
    if (node->tag != GPM_INFERRED)
        return;
    node->untimed = 0;
    gpm_node_add_occurrence(node, now, time);
    thread->top = thread->root;
    thread->predicted_child = &thread->root->first;
}
