/* Pushes and pops the ranges of the domain that another collector follows; see
 * src/record/library_ranges.h. A library's ranges enclose its calls, so they always nest. */
#ifndef GPM_NVTX_FOLLOWED_RANGES_H
#define GPM_NVTX_FOLLOWED_RANGES_H

#include "collectors/nvtx/handles.h"

/* Returns the range's node if its fields are still to be recorded. `tag` is the domain's, and
 * `name` is as gpm_nvtx_name gives it. The event may be NULL. */
const struct gpm_node *gpm_nvtx_push_followed(struct gpm_thread *thread,
                                              const struct gpm_nvtx_domain *domain, uint32_t tag,
                                              const char *name, const struct gpm_nvtx_event *event);
/* To be called before the pop. Returns the tag of the range that ends, which has a role. */
uint32_t gpm_nvtx_end_followed(struct gpm_thread *thread, const struct gpm_nvtx_domain *domain,
                               uint32_t tag, const struct gpm_nvtx_event *event);

#endif
