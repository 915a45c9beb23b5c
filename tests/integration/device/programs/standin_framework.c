/* A framework's library, for standin_training.py. Like PyTorch, it computes gradients on a thread
 * of its own, while the caller waits. */
#include "tests/support/cases.h"
#include "tests/support/standins/cuda/standin.h"
#include "tests/support/standins/nccl/nccl.h"

#include <nvtx3/nvToolsExt.h>
#include <semaphore.h>
#include <stdbool.h>
#include <unistd.h>

static ncclComm_t world;
static sem_t has_task, has_ended;
static void (*task)(void);

static void *serve(void *unused)
{
    for (;;) {
        sem_wait(&has_task);
        task();
        sem_post(&has_ended);
    }
    return unused;
}

void start(void)
{
    pthread_t thread;
    standin_start();
    standin_set_launch_ns(4000);
    standin_malloc(1 << 20);
    world = ncclCommInitRank(0xa, 2, (int)strtol(getenv("RANK"), NULL, 10), true);
    sem_init(&has_task, 0, 0);
    sem_init(&has_ended, 0, 0);
    pthread_create(&thread, NULL, serve, NULL);
}

void push(const char *name)
{
    nvtxRangePushA(name);
}

void pop(void)
{
    nvtxRangePop();
}

void start_and_end(const char *name)
{
    nvtxRangeEnd(nvtxRangeStartA(name));
}

static bool is_main_thread_asleep(void)
{
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", getpid());
    FILE *file = fopen(path, "r");
    const bool is_asleep = fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state == 'S';
    fclose(file);
    return is_asleep;
}

/* So that the counts do not depend on the scheduler. */
static void await_main_thread(void)
{
    while (!is_main_thread_asleep())
        sleep_ms(1);
}

static void gradients(void)
{
    await_main_thread();
    for (int i = 0; i < 3; i++)
        standin_kernel("gradient", 100000);
    standin_memset(64, 5000);
    ncclAllReduce(1000, ncclFloat32, world);
    standin_nccl_synchronize();
    standin_synchronize();
}

void backward(void)
{
    standin_kernel("fill", 1000);
    task = gradients;
    sem_post(&has_task);
    sem_wait(&has_ended);
}

static void *decode(void *unused)
{
    await_main_thread();
    for (int i = 0; i < 5; i++)
        standin_call((struct standin_call){
            .id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
            .kernel = "own stream",
            .parameters = &(cuLaunchKernel_params){.hStream = (CUstream)0x100}});
    return unused;
}

void load_on_own_stream(void)
{
    run_threads(1, decode);
}

static bool is_gpu_busy = true;
static int earlier_waits;

/* Its last launches find the main thread asleep in its range, as a helper's would. */
static void *prefetch(void *unused)
{
    while (standin_blocked_count() == earlier_waits)
        sleep_ms(1);
    for (int i = 0; i < 5; i++)
        standin_kernel("prefetch", 1000);
    __atomic_store_n(&is_gpu_busy, false, __ATOMIC_RELEASE);
    sem_wait(&has_ended);
    await_main_thread();
    for (int i = 0; i < 5; i++)
        standin_kernel("prefetch", 1000);
    return unused;
}

void load_beside_a_wait(void)
{
    pthread_t thread;
    earlier_waits = standin_blocked_count();
    pthread_create(&thread, NULL, prefetch, NULL);
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                                       .blocks_while = &is_gpu_busy});
    sem_post(&has_ended);
    pthread_join(thread, NULL);
}
