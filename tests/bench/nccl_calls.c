/* One rank's all-reduces on the stand-in for NCCL. With "launch", each also runs a kernel. */
#include "measure.h"
#include "tests/support/standins/nccl/nccl.h"

#include <string.h>

static ncclComm_t world;

static void all_reduce(long events)
{
    for (long i = 0; i < events; i++)
        ncclAllReduce(1000 << i % 4, ncclFloat32, world);
}

int main(int argc, char **argv)
{
    (void)argc;
    const long events = strtol(argv[2], NULL, 10);
    world = ncclCommInitRank(0xfedcba9876543210, 2, 0, true);
    standin_nccl_run_alone(strcmp(argv[1], "launch") == 0);
    measure(all_reduce, events);
    ncclCommDestroy(world);
    report(events);
    return 0;
}
