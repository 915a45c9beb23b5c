/* Kernel launches, on the stand-in, among which a probe (counters or PC sampling) chooses. */
#include "collectors/kokkos/abi.h"
#include "tests/support/cases.h"
#include "tests/support/standins/cuda/standin.h"

#include <dlfcn.h>
#include <gprof_mpi.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>

enum { THREADS = 4 };

static void labelled(const char *label, const char *kernel)
{
    uint64_t id;
    kokkosp_begin_parallel_for(label, 0, &id);
    standin_kernel(kernel, 1000);
    kokkosp_end_parallel_for(id);
}

static void solver(void)
{
    labelled("fill", "once");
    for (int i = 0; i < 10; i++) {
        labelled("relax", "k");
        labelled("norm", "k");
        standin_kernel("plain", 1000);
        standin_kernel("ncclDevKernel_AllReduce", 1000);
    }
}

static void once(void)
{
    standin_kernel("once", 1000);
}

static void no_kernels(void)
{
}

static void killed(void)
{
    solver();
    raise(SIGKILL);
}

static void shaped(unsigned blocks, CUresult result)
{
    CUlaunchConfig config = {.gridDimX = blocks,
                             .gridDimY = 1,
                             .gridDimZ = 1,
                             .blockDimX = 32,
                             .blockDimY = 1,
                             .blockDimZ = 1};
    uint32_t correlation = standin_call(
        (struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
                              .kernel = "k",
                              .parameters = &(cuLaunchKernelEx_params){.config = &config},
                              .result = result});
    uint64_t now = standin_now();
    CUpti_ActivityKernel10 record = standin_kernel_record("k", correlation, now - blocks, now);
    if (!result)
        standin_emit(&record, sizeof record);
}

/* Each takes as many nanoseconds as it has blocks. */
static void shapes(void)
{
    shaped(1, CUDA_SUCCESS);
    for (int i = 0; i < 10; i++) {
        shaped(100, CUDA_SUCCESS);
        shaped(10000, CUDA_SUCCESS);
    }
}

static void v_cycles(void)
{
    static const unsigned grids[] = {10000, 100, 1, 1, 100, 10000};
    for (int i = 0; i < 5 * 6; i++)
        shaped(grids[i % 6], CUDA_SUCCESS);
}

static void one_large_launch(void)
{
    shaped(250, CUDA_SUCCESS);
    for (int i = 0; i < 10; i++)
        shaped(100, CUDA_SUCCESS);
}

static void failed_launch(void)
{
    for (int i = 0; i < 10; i++)
        shaped(1, i == 1 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS);
}

static void capture(void)
{
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
                                       .parameters = &(cuStreamEndCapture_params){0}});
    for (int i = 0; i < 10; i++)
        standin_launch("captured");
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                                       .parameters = &(cuStreamEndCapture_params){0}});
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
                                       .parameters = &(cuStreamEndCapture_params){0},
                                       .result = CUDA_ERROR_INVALID_VALUE});
    gprof_mpi_stop();
    for (int i = 0; i < 10; i++)
        standin_kernel("paused", 1000);
    gprof_mpi_start();
    for (int i = 0; i < 10; i++)
        standin_kernel("k", 1000);
}

static void never_ends(void)
{
    standin_kernel("k", 1000);
    standin_set_busy(true);
    standin_launch("persistent");
    for (int i = 1; i < 10; i++)
        standin_kernel("k", 1000);
}

static void launch_waiter(void)
{
    uint32_t correlation = standin_call((struct standin_call){
        .id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
        .kernel = "waiter",
        .parameters = &(cuLaunchKernel_params){.gridDimX = 100, .blockDimX = 128},
        .waits_for_host = true});
    uint64_t now = standin_now();
    CUpti_ActivityKernel10 record = standin_kernel_record("waiter", correlation, now, now + 1000);
    standin_emit_unfinished(&record, sizeof record);
}

/* The waiter ends only once the launch after it has been made. */
static void always_waits(void)
{
    standin_kernel("release", 1000);
    for (int i = 0; i < 10; i++) {
        launch_waiter();
        standin_kernel("release", 1000);
        standin_finish_work();
    }
    for (int i = 0; i < 10; i++)
        standin_kernel("k", 1000);
}

static void waits_when_measured(void)
{
    standin_kernel("waiter", 1000);
    always_waits();
}

static void exit_while_waiting(void)
{
    standin_kernel("waiter", 1000);
    launch_waiter();
}

static void reset_then_launch(void)
{
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2});
    standin_destroy_context(0);
    standin_finish_work();
    for (int i = 0; i < 10; i++)
        standin_kernel("k", 1000);
}

static void reset_after_waiting(void)
{
    exit_while_waiting();
    standin_finish_work();
    reset_then_launch();
}

static void reset_while_waiting(void)
{
    exit_while_waiting();
    reset_then_launch();
}

/* As for a graph, a host function or a stream's wait for a value. */
static void earlier_work_waits(void)
{
    standin_kernel("release", 1000);
    standin_set_busy(true);
    standin_kernel("release", 1000);
    standin_finish_work();
    for (int i = 0; i < 10; i++)
        standin_kernel("k", 1000);
}

static void all_wait(void)
{
    standin_set_busy(true);
    for (char name[] = "a"; *name <= 'z'; ++*name)
        standin_kernel(name, 1000);
}

static void many(void)
{
    char name[16];
    for (int i = 0; i < 3 * 510; i++) {
        sprintf(name, "k%d", i / 3);
        standin_kernel(name, 1000);
    }
}

static void *share(void *unused)
{
    for (int i = 0; i < 1000; i++)
        standin_kernel("k", 10);
    return unused;
}

static void threads(void)
{
    run_threads(THREADS, share);
}

/* A worker that stays inside a launch call, until it is let go or for `hold_s`. */
static sem_t inside, let_go;
static int hold_s = 60;
static void (*run_on_gpu)(const char *kernel, bool has_records);

/* Once counters have started, only a measured launch is held. */
static void hold(const char *kernel, bool has_records)
{
    if (run_on_gpu)
        run_on_gpu(kernel, has_records);
    if (strcmp(kernel, "held") == 0 && (!run_on_gpu || !has_records)) {
        sem_post(&inside);
        sem_timedwait(&let_go, &(struct timespec){.tv_sec = time(NULL) + hold_s});
    }
}

static void *launch_held(void *launches)
{
    for (int left = *(int *)launches; left > 0; left--)
        standin_kernel("held", 1000);
    return NULL;
}

static pthread_t start_held_worker(int launches)
{
    pthread_t worker;
    sem_init(&inside, 0, 0);
    sem_init(&let_go, 0, 0);
    run_on_gpu = standin_on_launch;
    standin_on_launch = hold;
    pthread_create(&worker, NULL, launch_held, &launches);
    sem_wait(&inside);
    return worker;
}

static void end_held_worker(pthread_t worker)
{
    sem_post(&let_go);
    pthread_join(worker, NULL);
}

static void blocked_thread(void)
{
    pthread_t worker = start_held_worker(1);
    for (int i = 0; i < 1000; i++)
        standin_kernel("k", 1000);
    end_held_worker(worker);
}

static void blocked_measured_launch(void)
{
    solver();
    pthread_t worker = start_held_worker(2);
    run_on_gpu = NULL;
    standin_kernel("k", 1000);
    end_held_worker(worker);
}

static void exit_while_measuring(void)
{
    solver();
    hold_s = 2;
    start_held_worker(2);
}

static void finalize_while_measuring(void)
{
    MPI_Init(NULL, NULL);
    solver();
    pthread_t worker = start_held_worker(2);
    MPI_Finalize();
    end_held_worker(worker);
}

/* Rank 1 comes first. */
static void ranks(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int turn = 1; turn >= 0; turn--) {
        if (rank == turn)
            solver();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}

static void print_maps(void)
{
    solver();
    char line[1000];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        fputs(line, stdout);
    fclose(maps);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(solver),
                                             CASE(once),
                                             CASE(no_kernels),
                                             CASE(killed),
                                             CASE(shapes),
                                             CASE(failed_launch),
                                             CASE(capture),
                                             CASE(never_ends),
                                             CASE(always_waits),
                                             CASE(waits_when_measured),
                                             CASE(exit_while_waiting),
                                             CASE(reset_after_waiting),
                                             CASE(reset_while_waiting),
                                             CASE(earlier_work_waits),
                                             CASE(all_wait),
                                             CASE(blocked_measured_launch),
                                             CASE(many),
                                             CASE(threads),
                                             CASE(ranks),
                                             CASE(print_maps),
                                             CASE(v_cycles),
                                             CASE(one_large_launch),
                                             CASE(blocked_thread),
                                             CASE(exit_while_measuring),
                                             CASE(finalize_while_measuring),
                                             {0}};
    dlopen(getenv("DRIVER"), RTLD_NOW);
    standin_start();
    kokkosp_init_library(0, 0, 0, NULL);
    run_case(cases, argv[argc - 1]);
    return 0;
}
