/* Folds NVTX labels that differ only by a running id, as in "mm, seq = 41", into one with a star
 * in its place. Labels with the same pattern stay apart until there are too many. Their nodes are
 * then renamed to the pattern, so that the merge adds them up, and later labels go by it at once.
 * Any thread may call these; they take a lock. If memory runs out, labels are not folded. */
#ifndef GPM_RECORD_NUMBERED_LABELS_H
#define GPM_RECORD_NUMBERED_LABELS_H

#include "src/journal/journal.h"

/* The label itself, or the pattern that stands for it, which lies in the journal. */
const char *gpm_fold_label(const char *label);
/* For each new node, whose label gpm_fold_label gave. It may rename this node and others. */
void gpm_note_numbered_label(struct gpm_node *node);

#endif
