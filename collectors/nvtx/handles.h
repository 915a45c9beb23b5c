/* Owns the domains, registered strings, categories and payload types behind a client's handles and
 * ids. Any thread may call these, and passes its own gpm_nvtx_thread(). Past the limits, a
 * registration is counted as dropped, and its handle stays unknown.
 *
 * With a chained tool, the client gets that tool's handles, so that calls and payloads can be
 * forwarded unchanged. `chained` is the handle that the chained tool returned, or 0. The result is
 * the handle for the client. */
#ifndef GPM_NVTX_HANDLES_H
#define GPM_NVTX_HANDLES_H

#include "collectors/nvtx/payload/schemas.h"
#include "collectors/nvtx/thread_state.h"

struct gpm_nvtx_domain {
    const char *name; /* NULL for the default domain */
    uint32_t number;
    bool is_followed; /* see followed_ranges.h */
};

const void *gpm_nvtx_add_domain(const void *chained, const char *name);
/* An unknown handle means the default domain. */
const struct gpm_nvtx_domain *gpm_nvtx_domain(struct gpm_thread *thread, const void *handle);

const void *gpm_nvtx_add_string(const void *chained, const char *text);
void gpm_nvtx_add_category(const struct gpm_nvtx_domain *domain, uint32_t category,
                           const char *name);
/* Takes ownership of `type`, which is NULL if it was malformed. `client_id` is the id that the
 * client chose for the type, or 0. */
uint64_t gpm_nvtx_add_type(const struct gpm_nvtx_domain *domain, uint64_t chained,
                           uint64_t client_id, struct gpm_payload_type *type);

/* These return NULL for what is unknown. */
const char *gpm_nvtx_string(struct gpm_thread *thread, uint64_t handle);
const char *gpm_nvtx_category(struct gpm_thread *thread, const struct gpm_nvtx_domain *domain,
                              uint32_t category);
const struct gpm_payload_type *gpm_nvtx_type(struct gpm_thread *thread,
                                             const struct gpm_nvtx_domain *domain, uint64_t id);

#endif
