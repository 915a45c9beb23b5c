/* The summary's block on NCCL operations that are stuck. For the main thread only. */
#ifndef GPM_WRITERS_SUMMARY_NCCL_HANGS_H
#define GPM_WRITERS_SUMMARY_NCCL_HANGS_H

#include "writers/nccl_hangs.h"
#include "writers/samples/last_places.h"

/* Both must have been finished. Prints nothing if nothing is stuck. */
void gpm_print_nccl_hangs(const struct gpm_nccl_hangs *hangs, const struct gpm_last_places *places);

#endif
