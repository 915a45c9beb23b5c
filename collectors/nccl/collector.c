/* The NCCL collector. NCCL_PROFILER_PLUGIN makes NCCL load the plug-in of plugin/, however NCCL is
 * linked, and NCCL's NVTX ranges tell what that does not; see ranges.h. */
#include "src/runtime/collector.h"
#include "collectors/nccl/abi.h"
#include "collectors/nccl/ranges.h"
#include "src/base/path.h"
#include "src/config/environment.h"
#include "src/runtime/process_info.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#define PLUGIN "gprof_mpi/nccl.so"

/* A plug-in that was set is chained behind ours, which finds it in another variable. */
static void load(void)
{
    const char *set = gpm_getenv_nonempty(GPM_NCCL_VARIABLE);
    char path[PATH_MAX];
    if (!*gpm_process.library || !gpm_path_beside(gpm_process.library, PLUGIN, path) ||
        strlen(path) >= GPM_NCCL_MAX_NAME_BYTES ||
        (set && (strcmp(set, path) == 0 || strcasecmp(set, "none") == 0)) ||
        access(path, R_OK) != 0)
        return;
    if (set && !strstr(set, PLUGIN))
        setenv(GPM_NCCL_CHAINED_VARIABLE, set, 1);
    setenv(GPM_NCCL_VARIABLE, path, 1);
}

static void end(void)
{
    struct gpm_nccl_communicator *communicator;
    for (uint32_t i = 0; (communicator = gpm_nccl_communicator_at(i)); i++)
        gpm_nccl_forget_finished_calls(communicator);
}

const struct gpm_collector gpm_nccl_collector = {
    .name = "nccl",
    .provides = GPM_PROVIDES_NCCL_CALLS,
    .status = &gpm_nccl_status,
    .thread_slot = &gpm_nccl_slot,
    .makes_profile = true,
    .load = load,
    .start = gpm_nccl_follow_ranges,
    .end = end,
};
