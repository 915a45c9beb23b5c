/* What the summary says of NCCL's totals. For the main thread only. */
#ifndef GPM_WRITERS_SUMMARY_NCCL_H
#define GPM_WRITERS_SUMMARY_NCCL_H

#include "writers/totals.h"

/* The libraries in which the host's sampled time in communication lies. */
const char *gpm_communication_title(const struct gpm_totals *totals);

/* One line; none if NCCL was not called. */
void gpm_print_nccl(const struct gpm_totals *totals);

#endif
