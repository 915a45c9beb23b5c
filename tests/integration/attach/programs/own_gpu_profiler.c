/* own_gpu_profiler CASE LIBCUPTI STYLE: a CUDA program on the stand-in that profiles itself three
 * times, with tests/support/cupti_client.h. Before that it runs 5 kernels of 1 ms. */
#include "tests/support/cases.h"
#include "tests/support/cupti_client.h"
#include "tests/support/standins/cuda/standin.h"

#include <gprof_mpi.h>
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

static const uint64_t ms = 1000000;
static char **arguments;
static uint64_t memory;
static size_t flushes_at_start;
static bool must_wait;

static void work(int kernels)
{
    gprof_mpi_push_region("work");
    standin_memset(64, 1000);
    for (int i = 0; i < kernels; i++)
        standin_kernel("k", ms);
    standin_synchronize();
    gprof_mpi_pop_region();
}

static void begin(void)
{
    standin_start();
    memory = standin_malloc(4096);
    work(5);
}

/* A record that only we ask for. */
static void emit_transfer(void)
{
    CUpti_ActivityUnifiedMemoryCounter3 record = {
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD};
    standin_emit(&record, sizeof record);
}

static void cycles(void)
{
    for (int cycle = 0; cycle < 3; cycle++) {
        client_start();
        work(10 + cycle);
        emit_transfer();
        client_stop();
        work(1);
    }
}

static void profile(void)
{
    client_open(arguments[2], arguments[3]);
    cycles();
}

static void later(void)
{
    begin();
    sleep_ms(50);
    profile();
    standin_free(memory);
    sleep_ms(50);
}

static void first(void)
{
    client_open(arguments[2], arguments[3]);
    client_start();
    standin_start();
    client_stop();
    cycles();
}

/* The client's library is there before CUDA starts, and has been asked for its version. */
static void loaded_early(void)
{
    client_open(arguments[2], arguments[3]);
    begin();
    cycles();
}

static void loaded_again(void)
{
    begin();
    for (int i = 0; i < 8; i++)
        dlclose(dlopen(arguments[2], RTLD_NOW));
    profile();
}

static void never_started(void)
{
    begin();
    client_open(arguments[2], arguments[3]);
    work(2);
}

static void *block(void *unused)
{
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize,
                                       .blocks_while = &must_wait});
    /* CUPTI orders an unreported return after cuptiUnsubscribe, which ThreadSanitizer cannot see.
     */
    if (__atomic_load_n(&must_wait, __ATOMIC_ACQUIRE))
        abort();
    gprof_mpi_push_region("after waiting");
    gprof_mpi_pop_region();
    return unused;
}

/* One thread is inside the driver throughout, and a kernel outlasts the hand-over. */
static void busy(void)
{
    begin();
    uint32_t correlation = standin_launch("long");
    CUpti_ActivityKernel10 record = standin_kernel_record("long", correlation, 0, 0);
    standin_emit_unfinished(&record, sizeof record);
    pthread_t thread;
    must_wait = true;
    pthread_create(&thread, NULL, block, NULL);
    while (!standin_blocked_count())
        sleep_ms(1);
    profile();
    __atomic_store_n(&must_wait, false, __ATOMIC_RELEASE);
    pthread_join(thread, NULL);
}

/* The program uses no profiler, and the library is any other. */
static void load_before_cuda(void)
{
    dlopen(arguments[2], RTLD_NOW);
    begin();
}

static void load_after_cuda(void)
{
    begin();
    dlopen(arguments[2], RTLD_NOW);
}

static void report_flushes(void)
{
    printf("%zu flushes\n", standin_flush_count() - flushes_at_start);
}

/* The client is still at work for longer than our flusher's period, and as the process ends. */
static void to_the_end(void)
{
    atexit(report_flushes);
    begin();
    client_open(arguments[2], arguments[3]);
    client_start();
    flushes_at_start = standin_flush_count();
    work(3);
    sleep_ms(1200);
}

/* A budget has switched our records off, and must not switch the client's. */
static void many_launches(void)
{
    begin();
    standin_launch_until_sampled("short", 10);
    for (int i = 0; i < 1000; i++)
        standin_kernel("short", 10);
    client_open(arguments[2], arguments[3]);
    client_start();
    for (int i = 0; i < 20000; i++)
        standin_kernel("short", 10);
    client_stop();
}

static void on_one_rank(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    begin();
    if (rank == 1)
        profile();
    else
        work(100);
    MPI_Finalize();
}

static void after_finalize(void)
{
    MPI_Init(NULL, NULL);
    begin();
    MPI_Finalize();
    profile();
}

static void killed(void)
{
    later();
    fflush(stdout);
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(later),
                                             CASE(first),
                                             CASE(loaded_early),
                                             CASE(loaded_again),
                                             CASE(never_started),
                                             CASE(busy),
                                             CASE(load_before_cuda),
                                             CASE(load_after_cuda),
                                             CASE(to_the_end),
                                             CASE(many_launches),
                                             CASE(on_one_rank),
                                             CASE(after_finalize),
                                             CASE(killed),
                                             {0}};
    if (argc != 4)
        return 2;
    arguments = argv;
    run_case(cases, argv[1]);
    return 0;
}
