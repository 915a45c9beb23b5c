#include "src/device/idle_gaps.h"

void gpm_idle_add_work(const struct gpm_gpu_work *work)
{
    (void)work;
}

void gpm_idle_add_blocking_call(const struct gpm_node *call, uint64_t start, uint64_t end)
{
    (void)call, (void)start, (void)end;
}
