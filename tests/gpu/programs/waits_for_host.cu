// GPU work that waits for something that the host does later. The first argument says which work.
// A second, "reset" or "exit", says what comes next before the last launches.
// Every wait ends by itself after 4 s, and the program then says so.
#include "examples/check_cuda.h"
#include "tests/gpu/programs/spin.cuh"

#include <cstdio>
#include <string>
#include <unistd.h>

struct Flags {
    volatile int is_released, has_expired;
};

extern "C" __global__ void wait_for(Flags *flags)
{
    spin_for(4000 * ms, &flags->is_released);
    if (!flags->is_released)
        flags->has_expired = 1;
}

extern "C" __global__ void release(Flags *flags)
{
    flags->is_released = 1;
}

static void wait_on_host(void *flags_)
{
    Flags *flags = (Flags *)flags_;
    for (int i = 0; i < 4000 && !flags->is_released; i++)
        usleep(1000);
    flags->has_expired = !flags->is_released;
}

int main(int argc, char **argv)
{
    const std::string waiter = argv[1], next = argc > 2 ? argv[2] : "";
    Flags *flags;
    cudaStream_t waiting, releasing;
    check(cudaMallocHost(&flags, sizeof *flags));
    check(cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking));
    check(cudaStreamCreateWithFlags(&releasing, cudaStreamNonBlocking));
    flags->has_expired = 0;
    // A kernel that has run once without waiting is measured at its next launch.
    cudaFuncAttributes loaded;
    check(cudaFuncGetAttributes(&loaded, wait_for));
    release<<<1, 1>>>(flags);
    if (waiter != "first_launch")
        wait_for<<<1, 1>>>(flags);
    check(cudaDeviceSynchronize());

    flags->is_released = 0;
    if (waiter == "host_function")
        check(cudaLaunchHostFunc(waiting, wait_on_host, flags));
    else
        wait_for<<<1, 1, 0, waiting>>>(flags);
    if (waiter == "kernel_for_flag")
        flags->is_released = 1;
    else
        release<<<1, 1, 0, releasing>>>(flags);
    check(cudaDeviceSynchronize());
    puts(flags->has_expired ? "expired" : "released");
    if (next == "exit")
        return 0;
    if (next == "reset") {
        check(cudaDeviceReset());
        check(cudaMallocHost(&flags, sizeof *flags));
    }
    for (int i = 0; i < 5; i++)
        release<<<1, 1>>>(flags);
    check(cudaDeviceSynchronize());
}
