/* Finds the profiler plug-in that NCCL would have loaded in place of ours, by NCCL's own rules. It
 * stays loaded for as long as we are. NCCL makes one call at a time. */
#ifndef GPM_NCCL_SITE_PLUGIN_H
#define GPM_NCCL_SITE_PLUGIN_H

#include <stdbool.h>

struct gpm_site_plugin {
    void *library;     /* NULL for none */
    bool is_forbidden; /* the site's configuration says "none" */
};

/* `newest_version` is that of the interface that NCCL asks for first. The first call decides. */
struct gpm_site_plugin gpm_site_plugin(int newest_version);

#endif
