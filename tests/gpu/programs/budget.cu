// GPU work at a rate that is past the budget. The first argument picks a case.
#include "examples/check_cuda.h"
#include "gprof_mpi.h"
#include "tests/gpu/programs/spin.cuh"

#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

enum { STEPS = 8000, BYTES = 1 << 16, PITCH = 256 };

__device__ int symbol;
static cudaStream_t streams[2];

extern "C" __global__ void brief()
{
}

extern "C" __global__ void spin(long long ns)
{
    spin_for(ns);
}

extern "C" __global__ void late(long long ns)
{
    spin_for(ns);
}

static void in_region(const std::string &name, const std::function<void()> &work)
{
    gprof_mpi_push_region(name.c_str());
    work();
    gprof_mpi_pop_region();
}

// Some find the GPU idle, and some stand behind others.
static void kernels()
{
    for (int step = 0; step < STEPS; step++) {
        for (int us : {20, 60, 30})
            in_region(std::to_string(us), [&] { spin<<<1, 1, 0, streams[0]>>>(us * 1000); });
        in_region("beside", [] { spin<<<1, 1, 0, streams[1]>>>(40000); });
        in_region("per thread", [] { spin<<<1, 1, 0, cudaStreamPerThread>>>(25000); });
        for (int i = 0; i < 20; i++)
            brief<<<1, 1, 0, streams[1]>>>();
        if (step % 1000 == 999)
            in_region("rare", [] { spin<<<1, 1>>>(10 * ms); });
        if (step == STEPS - 10)
            late<<<1, 1>>>(ms);
        check(cudaDeviceSynchronize());
    }
}

static void copies()
{
    char *device, *other, *pinned;
    std::vector<char> pageable(BYTES);
    check(cudaMalloc(&device, BYTES));
    check(cudaMalloc(&other, BYTES));
    check(cudaMallocHost(&pinned, BYTES));
    cudaStream_t stream = streams[0];
    for (int step = 0; step < STEPS; step++) {
        check(cudaMemcpy(device, pageable.data(), BYTES, cudaMemcpyHostToDevice));
        check(cudaMemcpy(pageable.data(), device, 8, cudaMemcpyDefault));
        check(cudaMemcpy(device, pinned, 0, cudaMemcpyDefault));
        check(cudaMemcpyAsync(device, pinned, 100, cudaMemcpyDefault, stream));
        check(cudaMemcpyAsync(pinned, device, 200, cudaMemcpyDeviceToHost, stream));
        check(cudaMemcpyAsync(other, device, 300, cudaMemcpyDefault, stream));
        check(cudaMemcpyPeerAsync(other, 0, device, 0, 400, stream));
        check(cudaMemcpy2DAsync(device, PITCH, pinned, PITCH, 24, 5, cudaMemcpyDefault, stream));
        check(cudaMemcpyToSymbol(symbol, &step, sizeof step));
        check(cudaMemsetAsync(device, 1, 1001, stream));
        check(cudaMemset2D(other, PITCH, 1, 12, 3));
        in_region("on the host",
                  [&] { check(cudaMemcpy(pinned, pageable.data(), 16, cudaMemcpyDefault)); });
        brief<<<1, 1, 0, stream>>>();
    }
    check(cudaDeviceSynchronize());
}

static void launch_many()
{
    for (int i = 0; i < 30 * STEPS; i++)
        brief<<<1, 1, 0, streams[0]>>>();
}

static cudaGraphExec_t capture(long pause_ms)
{
    cudaGraph_t captured;
    cudaGraphExec_t graph;
    check(cudaStreamBeginCapture(streams[1], cudaStreamCaptureModeGlobal));
    late<<<1, 1, 0, streams[1]>>>(1000);
    std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
    check(cudaStreamEndCapture(streams[1], &captured));
    check(cudaGraphInstantiate(&graph, captured, 0));
    return graph;
}

// The events of the launches before the second capture are read while it lasts.
static void graphs()
{
    cudaGraphExec_t early = capture(0);
    launch_many();
    check(cudaGraphLaunch(early, streams[1]));
    launch_many();
    check(cudaGraphLaunch(capture(300), streams[1]));
    check(cudaDeviceSynchronize());
}

static void reset()
{
    for (int i = 0; i < 2; i++) {
        launch_many();
        check(cudaDeviceReset());
        check(cudaStreamCreate(&streams[0]));
    }
}

int main(int, char **argv)
{
    const std::map<std::string, void (*)()> cases = {
        {"kernels", kernels}, {"copies", copies}, {"graphs", graphs}, {"reset", reset}};
    for (cudaStream_t &stream : streams)
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    cases.at(argv[1])();
    check(cudaGetLastError());
}
