/* Two MPI ranks that use NCCL on one GPU. Rank 0 prints a checksum of what it received.
 * With "graph" it also replays an all-reduce from a CUDA graph; with "hang", rank 1 skips one; with
 * "time", rank 0 prints the host's nanoseconds for each of many small all-reduces. */
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call) ((call) ? (fprintf(stderr, "%s failed\n", #call), exit(1)) : (void)0)

enum { STEPS = 10, FLOATS = 1 << 18, REPLAYS = 3, TIMED_CALLS = 200 };

static float host[FLOATS], *data, *received;
static cudaStream_t stream;
static ncclComm_t world;
static int rank;

/* NCCL refuses two ranks on one GPU, unless it takes them for two hosts. */
static void start(void)
{
    ncclUniqueId id;
    setenv("NCCL_HOSTID", rank ? "second" : "first", 1);
    if (rank == 0)
        CHECK(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc((void **)&data, sizeof host));
    CHECK(cudaMalloc((void **)&received, 2 * sizeof host));
    for (int i = 0; i < FLOATS; i++)
        host[i] = (float)(i % 7 + rank);
    CHECK(cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice));
    CHECK(ncclCommInitRank(&world, 2, id, rank));
}

static void step(void)
{
    CHECK(ncclAllGather(data, received, 1000, ncclFloat64, world, stream));
    CHECK(ncclBroadcast(data, received, 100, ncclUint8, 1, world, stream));
    CHECK(ncclGroupStart());
    CHECK(ncclSend(data, rank ? 3000 : 1000, ncclFloat32, 1 - rank, world, stream));
    CHECK(ncclRecv(received, rank ? 1000 : 3000, ncclFloat32, 1 - rank, world, stream));
    CHECK(ncclGroupEnd());
    CHECK(ncclAllReduce(data, received, FLOATS, ncclFloat32, ncclSum, world, stream));
    CHECK(cudaStreamSynchronize(stream));
}

static void replay_graph(void)
{
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    CHECK(ncclAllReduce(data, received, FLOATS, ncclFloat32, ncclSum, world, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph, 0));
    for (int replay = 0; replay < REPLAYS; replay++)
        CHECK(cudaGraphLaunch(runnable, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphExecDestroy(runnable));
    CHECK(cudaGraphDestroy(graph));
}

static void time_calls(void)
{
    double seconds[TIMED_CALLS];
    for (int i = 0; i < TIMED_CALLS; i++) {
        double before = PMPI_Wtime();
        CHECK(ncclAllReduce(data, data + FLOATS / 2, 1, ncclFloat32, ncclSum, world, stream));
        seconds[i] = PMPI_Wtime() - before;
    }
    CHECK(cudaStreamSynchronize(stream));
    for (int i = 0; i < TIMED_CALLS && rank == 0; i++)
        printf("call %.0f\n", seconds[i] * 1e9);
}

static __attribute__((noinline)) void wait_for_input(void)
{
    for (;;)
        pause();
}

static void hang(void)
{
    if (rank == 0)
        CHECK(ncclAllReduce(data, received, FLOATS, ncclFloat32, ncclSum, world, stream));
    printf("ready %d\n", getpid());
    fflush(stdout);
    if (rank == 1)
        wait_for_input();
    CHECK(cudaStreamSynchronize(stream));
}

int main(int argc, char **argv)
{
    const char *variant = argc > 1 ? argv[1] : "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    start();
    for (int i = 0; i < STEPS; i++)
        step();
    if (strcmp(variant, "graph") == 0)
        replay_graph();
    if (strcmp(variant, "time") == 0)
        time_calls();
    if (strcmp(variant, "hang") == 0)
        hang();
    CHECK(cudaMemcpy(host, received, sizeof host, cudaMemcpyDeviceToHost));
    double sum = 0;
    for (int i = 0; i < FLOATS; i++)
        sum += host[i];
    if (rank == 0)
        printf("sum %.0f\n", sum);
    CHECK(ncclCommDestroy(world));
    MPI_Finalize();
    return 0;
}
