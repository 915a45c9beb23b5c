/* The samples in the journal. Stacks share their outer frames in a tree, and equal samples share an
 * entry, so memory follows the number of distinct stacks. For the sampler's thread.
 *
 * As the tree nears GPM_MAX_FRAMES, a new innermost frame has only its function and no line. Past
 * the limit, a new stack ends in (overflow) after the frames that are already known. */
#ifndef GPM_SAMPLER_STACK_STORE_H
#define GPM_SAMPLER_STACK_STORE_H

#include "collectors/sampler/sample_buffer.h"

/* Adds the sample's stack to the tree. */
struct gpm_sample_key gpm_store_stack(const struct gpm_sample *sample, bool is_main_thread);
/* Counts one sample there. Returns the number of its entry; 0 if there is no room. */
uint32_t gpm_store_sample(struct gpm_sample_key key, int64_t time_ns);

#endif
