// Small CUDA programs whose profiles are known. The first argument picks one.
#include "examples/check_cuda.h"
#include "tests/gpu/programs/spin.cuh"

#include <csignal>
#include <cuda.h>
#include <functional>
#include <gprof_mpi.h>
#include <map>
#include <mpi.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static const size_t MiB = 1 << 20;

__global__ void spin(long long ns)
{
    spin_for(ns);
}

template <int number> __global__ void empty()
{
}

struct Region {
    explicit Region(const char *name)
    {
        gprof_mpi_push_region(name);
    }
    ~Region()
    {
        gprof_mpi_pop_region();
    }
};

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void steady()
{
    for (int step = 0; step < 60; step++) {
        spin<<<512, 256>>>(100 * ms);
        check(cudaDeviceSynchronize());
    }
}

static void timed()
{
    Region region("spinning");
    for (int i = 0; i < 10; i++)
        spin<<<dim3(3, 2), 64, 512>>>(20 * ms);
    check(cudaDeviceSynchronize());
}

static void two_streams()
{
    cudaStream_t streams[] = {new_stream(), new_stream()};
    for (cudaStream_t stream : streams)
        spin<<<1, 1, 0, stream>>>(100 * ms);
    check(cudaDeviceSynchronize());
}

static void threads()
{
    std::vector<std::thread> all;
    for (int i = 0; i < 4; i++)
        all.emplace_back([] {
            for (int launch = 0; launch < 1000; launch++)
                empty<1><<<1, 1, 0, cudaStreamPerThread>>>();
            check(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (std::thread &thread : all)
        thread.join();
}

// Ten regions with kernels of 1 to 10 us, and a graph now and then.
static void failed_launch()
{
    empty<1><<<1, 1>>>();
    empty<1><<<1, 1, 1 << 30>>>();
    if (cudaGetLastError() == cudaSuccess)
        exit(1);
    check(cudaDeviceSynchronize());
}

static void peaks()
{
    void *first, *second, *pooled, *pinned;
    check(cudaMalloc(&first, 100 * MiB));
    check(cudaFree(first));
    {
        Region region("grow");
        check(cudaMalloc(&second, 60 * MiB));
        check(cudaMallocAsync(&pooled, 70 * MiB + 1, 0));
        check(cudaMallocHost(&pinned, 3 * MiB));
    }
    check(cudaFreeAsync(pooled, 0));
    check(cudaFreeHost(pinned));
    check(cudaMallocAsync(&pooled, 5 * MiB, 0));
    check(cudaDeviceSynchronize());
}

// Looked up at run time, so that the program needs no libcuda to link.
#define DRIVER(name, ...) check(cudaError_t(driver<decltype(name)>(#name)(__VA_ARGS__)))
template <class Function> static Function *driver(const char *name)
{
    void *function;
    check(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault));
    return reinterpret_cast<Function *>(function);
}

static void virtual_memory()
{
    check(cudaFree(nullptr));
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUdeviceptr base;
    DRIVER(cuMemAddressReserve, &base, 64 * MiB, 0, 0, 0);
    for (size_t at : {0 * MiB, 32 * MiB}) {
        CUmemGenericAllocationHandle handle;
        DRIVER(cuMemCreate, &handle, 32 * MiB, &properties, 0);
        DRIVER(cuMemMap, base + at, 32 * MiB, 0, handle, 0);
        DRIVER(cuMemRelease, handle);
    }
    DRIVER(cuMemUnmap, base, 64 * MiB);
}

static void copies()
{
    char *device, *pinned;
    std::vector<char> pageable(8 * MiB);
    check(cudaMalloc(&device, 8 * MiB));
    check(cudaMallocHost(&pinned, 8 * MiB));
    gprof_mpi_name_range(device, 8 * MiB, "grid");
    Region region("moving");
    check(cudaMemset(device, 0, 8 * MiB));
    for (int i = 0; i < 3; i++) {
        check(cudaMemcpy(device, pageable.data(), 8 * MiB, cudaMemcpyHostToDevice));
        check(cudaMemcpyAsync(pinned, device + 5, MiB, cudaMemcpyDefault));
    }
    check(cudaMemcpy2D(pinned, 1024, device, 2048, 1000, 100, cudaMemcpyDeviceToHost));
    check(cudaDeviceSynchronize());
}

static void reset()
{
    void *memory;
    for (int round = 0; round < 2; round++) {
        check(cudaMalloc(&memory, 10 * MiB));
        for (int i = 0; i < 100; i++)
            empty<1><<<1, 1>>>();
        check(cudaDeviceSynchronize());
        check(cudaDeviceReset());
    }
}

static void print_context_state()
{
    unsigned flags;
    int devices, is_active;
    check(cudaGetDeviceCount(&devices));
    MPI_Init(nullptr, nullptr);
    sleep(2);
    MPI_Finalize();
    DRIVER(cuDevicePrimaryCtxGetState, 0, &flags, &is_active);
    printf("context %d\n", is_active);
}

extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

static void profiler_api()
{
    empty<1><<<1, 1>>>();
    check(cudaProfilerStart());
    empty<2><<<1, 1>>>();
    check(cudaProfilerStop());
    empty<1><<<1, 1>>>();
}

static void killed()
{
    timed();
    sleep(3);
    raise(SIGKILL);
}

static void forked()
{
    if (fork() == 0)
        _exit(0);
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    timed();
}

static cudaGraphExec_t capture(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 50; i++) {
        empty<1><<<1, 1, 0, stream>>>();
        empty<2><<<1, 1, 0, stream>>>();
    }
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&ready, graph));
    return ready;
}

static int replay_graph(int launches)
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream);
    MPI_Init(nullptr, nullptr);
    {
        Region region("replay");
        for (int i = 0; i < launches; i++)
            check(cudaGraphLaunch(graph, stream));
        check(cudaStreamSynchronize(stream));
    }
    return MPI_Finalize();
}

int main(int, char **argv)
{
    const std::string name = argv[1];
    const std::map<std::string, std::function<void()>> cases = {
        {"timed", timed},
        {"steady", steady},
        {"two_streams", two_streams},
        {"threads", threads},
        {"failed_launch", failed_launch},
        {"peaks", peaks},
        {"virtual_memory", virtual_memory},
        {"copies", copies},
        {"reset", reset},
        {"profiler_api", profiler_api},
        {"killed", killed},
        {"forked", forked},
        {"still_running", [] { spin<<<1, 1>>>(6000 * ms); }},
        {"nearly_done", [] { spin<<<1, 1>>>(200 * ms); }},
        {"late", [] { empty<1><<<1, 1>>>(); }},
    };
    if (name == "graph")
        return replay_graph(atoi(argv[2]));
    if (name == "no_mpi" || name == "context") {
        name == "no_mpi" ? timed() : print_context_state();
        return 0;
    }
    MPI_Init(nullptr, nullptr);
    cases.at(name)();
    MPI_Finalize();
    if (name == "late")
        timed();
}
