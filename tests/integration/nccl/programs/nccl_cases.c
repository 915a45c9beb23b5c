/* Ranks that use the stand-in for NCCL. RANK and WORLD_SIZE tell which. */
#include "tests/support/cases.h"
#include "tests/support/standins/cuda/standin.h"
#include "tests/support/standins/nccl/nccl.h"

#include <gprof_mpi.h>
#include <unistd.h>

#pragma weak gprof_mpi_push_region
#pragma weak gprof_mpi_pop_region
#define REGION(name) for (int once = enter(name); once; once = leave())

#define WORLD_ID UINT64_C(0xfedcba9876543210)

static int rank, ranks;

static int enter(const char *name)
{
    if (gprof_mpi_push_region)
        gprof_mpi_push_region(name);
    return 1;
}

static int leave(void)
{
    if (gprof_mpi_pop_region)
        gprof_mpi_pop_region();
    return 0;
}

static ncclComm_t join(uint64_t id)
{
    return ncclCommInitRank(id, ranks, rank, true);
}

/* On 2 ranks. The second communicator numbers them the other way round. */
static void tour(void)
{
    ncclComm_t world = join(WORLD_ID), reversed = ncclCommInitRank(0xb, 2, 1 - rank, true);
    ncclComm_t alone = ncclCommInitRank(0xa0 + (uint64_t)rank, 1, 0, true);
    for (int step = 0; step < 5; step++) {
        REGION("gradients")
        {
            ncclAllReduce(250000, ncclFloat32, world);
            ncclAllReduce(100, ncclFloat64, world);
        }
        REGION("weights")
        ncclAllGather(1000, ncclBfloat16, world);
        REGION("halo")
        {
            ncclGroupStart();
            ncclSend(rank ? 30000 : 10000, ncclUint8, rank, reversed);
            ncclRecv(rank ? 10000 : 30000, ncclUint8, rank, reversed);
            ncclGroupEnd();
        }
        standin_nccl_synchronize();
    }
    ncclBroadcast(8, ncclFloat32, 1, world);
    REGION("alone")
    {
        ncclAllReduce(10, ncclFloat32, alone);
        standin_kernel("not_a_collective", 1000);
    }
    standin_nccl_synchronize();
    ncclCommDestroy(alone);
    ncclCommDestroy(reversed);
    ncclCommDestroy(world);
}

/* On 2 ranks. NCCL unloads its plug-in between the two communicators. */
static void unusual(void)
{
    ncclComm_t first = ncclCommInitRank(1, ranks, rank, false);
    REGION("not blocking")
    ncclAllReduce(1000, ncclFloat32, first);
    standin_nccl_synchronize();
    ncclCommDestroy(first);

    ncclComm_t world = join(WORLD_ID), other = join(2);
    REGION("two communicators")
    {
        ncclGroupStart();
        ncclAllReduce(1000, ncclFloat32, world);
        ncclAllReduce(2000, ncclFloat32, other);
        ncclGroupEnd();
    }
    REGION("exchange")
    ncclAlltoAll(500, ncclFloat64, world);
    REGION("graph")
    {
        standin_nccl_capture(true);
        ncclAllReduce(1000, ncclFloat32, world);
        standin_nccl_capture(false);
    }
    if (rank == 0)
        ncclAllReduce(0, ncclFloat32, world);
    standin_nccl_synchronize();
}

static __attribute__((noinline)) void augment(long ms)
{
    nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL);
}

/* Rank 1 is late for 20 all-reduces, of which 2 ms overlap with a kernel on rank 0. Then rank 0 is
 * late for 3. */
static void late_rank(void)
{
    ncclComm_t world = join(WORLD_ID);
    for (int step = 0; step < 23; step++) {
        if (rank == 1 && step < 20)
            augment(50);
        if (rank == 0 && step >= 20)
            sleep_ms(50);
        ncclAllReduce(250000, ncclFloat32, world);
        standin_kernel("backward", rank ? 1000 : 2000000);
        standin_nccl_synchronize();
    }
}

/* Rank 1's collectives take 100 us, and rank 0's wait 300 us more. */
static void past_the_budget(void)
{
    ncclComm_t world = join(WORLD_ID);
    standin_launch_until_sampled("short", 1000);
    for (int step = 0; step < 300; step++) {
        standin_nccl_run_alone(rank ? 100000 : 400000);
        ncclAllReduce(1000, ncclFloat32, world);
        standin_nccl_run_alone(20000);
        REGION("parameters")
        ncclBroadcast(1000, ncclFloat32, 0, world);
        standin_synchronize();
    }
}

static __attribute__((noinline)) void load_batch(void)
{
    for (;;)
        pause();
}

static void say_ready(void)
{
    printf("ready %d\n", getpid());
    fflush(stdout);
}

/* On 4 ranks. Each of the communicators is stuck in another way. */
static void hangs(void)
{
    ncclComm_t world = join(WORLD_ID), sizes = join(0x51), healthy = join(0x600d);
    ncclComm_t pair = rank < 2 ? ncclCommInitRank(0x2, 2, rank, true) : NULL;
    for (int step = 0; step < 200; step++)
        ncclAllReduce(1000, ncclFloat32, world);
    ncclAllReduce(1000, ncclFloat32, healthy);
    standin_nccl_synchronize();

    ncclAllReduce(rank == 2 ? 500 : 1000, ncclFloat32, sizes);
    if (rank == 0)
        ncclRecv(64, ncclInt8, 1, pair);
    for (int ahead = 0; rank != 3 && ahead < 3; ahead++)
        REGION("gradients")
    ncclAllReduce(250000 + (size_t)ahead, ncclFloat32, world);
    say_ready();
    if (rank == 3)
        load_batch();
    standin_nccl_synchronize();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(tour), CASE(unusual), CASE(late_rank), CASE(past_the_budget), CASE(hangs), {0}};
    (void)argc;
    rank = (int)strtol(getenv("RANK"), NULL, 10);
    ranks = (int)strtol(getenv("WORLD_SIZE"), NULL, 10);
    run_case(cases, argv[1]);
    return 0;
}
