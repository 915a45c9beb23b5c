/* Notices libraries whose allocator takes GPU memory in large blocks and keeps them. The driver's
 * calls then show that pool, and not what the program uses of it. Any thread may call these. */
#ifndef GPM_CUDA_MEMORY_POOLS_H
#define GPM_CUDA_MEMORY_POOLS_H

#include "src/base/elf_module.h"

/* For each module as it is mapped. */
void gpm_pools_learn_module(const struct gpm_module *module);
/* Names the first of them in /metadata, once the journal is open. */
void gpm_pools_publish(void);

#endif
