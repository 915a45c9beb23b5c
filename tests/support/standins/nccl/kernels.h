/* The GPU's side of the stand-in for NCCL; see nccl.h. */
#ifndef STANDIN_NCCL_KERNELS_H
#define STANDIN_NCCL_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

enum { STANDIN_NCCL_MAX_RANKS = 4 };

struct standin_nccl_group {
    int size, rank;
    uint64_t collectives, receives[STANDIN_NCCL_MAX_RANKS]; /* that have ended */
    struct standin_nccl_meeting *meeting;
};

struct standin_nccl_kernel {
    struct standin_nccl_group *group;
    const char *name;
    uint64_t collective; /* a hash of the function and size; 0 if it only sends and receives */
    uint64_t bytes, sends[STANDIN_NCCL_MAX_RANKS], receives[STANDIN_NCCL_MAX_RANKS];
    uint64_t start;
    uint32_t correlation;
};

void standin_nccl_join(struct standin_nccl_group *group, uint64_t id);
void standin_nccl_launch(struct standin_nccl_kernel kernel);
bool standin_nccl_is_capturing(void);

#endif
