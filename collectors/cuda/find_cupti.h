/* Chooses the libcupti for a process, and the CUDA plug-ins that were built for its major release.
 *
 * gprof_mpi/ holds the plug-ins of the build's own release of CUDA. An install by pip also has
 * gprof_mpi/cuda-N/, for release N. The release of the program's CUPTI or CUDA runtime comes first.
 * Its libcupti is the first of: one that the program has loaded, one that pip installed, one that
 * the dynamic linker finds for the plug-in, and a toolkit's.
 *
 * Only the thread that starts tracing calls these. */
#ifndef GPM_CUDA_FIND_CUPTI_H
#define GPM_CUDA_FIND_CUPTI_H

/* Loads cupti.so. Returns as gpm_plugin_load does. */
void *gpm_cupti_plugin_load(const char *entry, const char **problem);

/* The name, for gpm_plugin_load, of another plug-in of the release that was chosen. It is valid
 * until the next call. */
const char *gpm_cuda_plugin(const char *file);

#endif
