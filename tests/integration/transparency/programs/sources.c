/* Makes events of the sources that its arguments name, and shows the process's state after each.
 * It runs them on a stack of 32 KiB, with every floating-point trap on if TRAPS is set.
 * A new collector adds a function for its source here. */
#include "collectors/kokkos/abi.h"
#include "process_state.h"
#include "tests/support/cases.h"

#include <dlfcn.h>
#include <fenv.h>
#include <float.h>
#include <gprof_mpi.h>
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef WITH_CUDA
#include "tests/support/standins/cuda/standin.h"
#include <nvtx3/nvToolsExt.h>
#endif

#ifdef WITH_NCCL
#include "tests/support/standins/nccl/nccl.h"
#endif

/* In a bare run nothing defines these. */
#pragma weak gprof_mpi_push_region
#pragma weak gprof_mpi_pop_region
#pragma weak gprof_mpi_add_metadata
#pragma weak kokkosp_init_library
#pragma weak kokkosp_finalize_library
#pragma weak kokkosp_begin_parallel_for
#pragma weak kokkosp_end_parallel_for
#pragma weak kokkosp_allocate_data
#pragma weak kokkosp_deallocate_data
#pragma weak kokkosp_begin_deep_copy
#pragma weak kokkosp_end_deep_copy
#pragma weak kokkosp_create_profile_section
#pragma weak kokkosp_start_profile_section
#pragma weak kokkosp_stop_profile_section
#define IF_DEFINED(function, ...) ((function) ? function(__VA_ARGS__) : (void)0)

/* Enough rounds for events to cross the edges of time bins. */
enum { ROUNDS = 20, SMALL_STACK_BYTES = 32 << 10 };
static int traps;

static void set_traps(int wanted)
{
    fedisableexcept(FE_ALL_EXCEPT);
    feenableexcept(traps & wanted);
}

/* Uses the CPU for 2 ms, so that a timer of CPU time fires too. */
static void work(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 500; clock() < end;)
        continue;
}

static void api(void)
{
    if (dlopen("libmissing.so", RTLD_NOW)) /* its error must outlast the first event */
        abort();
    reset_state();
    for (int round = 0; round < ROUNDS; round++) {
        IF_DEFINED(gprof_mpi_push_region, "api");
        work();
        IF_DEFINED(gprof_mpi_pop_region, );
    }
    IF_DEFINED(gprof_mpi_add_metadata, "key", "value");
}

static void kokkos(void)
{
    const struct gpm_kokkos_space host = {"Host"};
    static char from[64], to[64];
    uint32_t section = 0;
    IF_DEFINED(kokkosp_init_library, 0, 20211015, 0, NULL);
    IF_DEFINED(kokkosp_create_profile_section, "section", &section);
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t id = 0;
        IF_DEFINED(kokkosp_start_profile_section, section);
        IF_DEFINED(kokkosp_allocate_data, host, "to", to, sizeof to);
        IF_DEFINED(kokkosp_begin_deep_copy, host, "to", to, host, "from", from, sizeof to);
        IF_DEFINED(kokkosp_end_deep_copy, );
        IF_DEFINED(kokkosp_begin_parallel_for, "kokkos", 0, &id);
        work();
        IF_DEFINED(kokkosp_end_parallel_for, id);
        IF_DEFINED(kokkosp_deallocate_data, host, "to", to, sizeof to);
        IF_DEFINED(kokkosp_stop_profile_section, section);
    }
    IF_DEFINED(kokkosp_finalize_library, );
}

#ifdef WITH_CUDA
static void nvtx(void)
{
    static const double payloads[] = {0.1, DBL_MAX, DBL_MAX, DBL_TRUE_MIN, NAN, -INFINITY};
    for (int round = 0; round < ROUNDS; round++) {
        nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                       .size = sizeof event,
                                       .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                       .message.ascii = "nvtx",
                                       .payloadType = NVTX_PAYLOAD_TYPE_DOUBLE,
                                       .payload.dValue = payloads[round % 6]};
        nvtxRangeId_t range = nvtxRangeStartA("started");
        nvtxRangePushEx(&event);
        work();
        nvtxRangePop();
        nvtxRangeEnd(range);
    }
}

static void cuda(void)
{
    static char host[64];
    standin_start();
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t device = standin_malloc(sizeof host);
        standin_copy(device, (uintptr_t)host, sizeof host, false, 1000);
        for (int launch = 0; launch < 100; launch++)
            standin_kernel("cuda", 1000);
        standin_synchronize();
        standin_free(device);
        standin_deliver();
        work();
    }
}
#endif

#ifdef WITH_NCCL
static void nccl(void)
{
    ncclComm_t world = ncclCommInitRank(0xfedcba9876543210, 2, 0, true);
    reset_state(); /* NCCL has searched for its plug-ins, and so set errno */
    standin_nccl_run_alone(1000);
    for (int round = 0; round < ROUNDS; round++) {
        ncclGroupStart();
        ncclAllReduce(1000, ncclFloat32, world);
        ncclSend(1000, ncclFloat32, 1, world);
        ncclGroupEnd();
        standin_synchronize();
        standin_deliver();
        work();
    }
}
#endif

/* MPI's own start and end round numbers, and leave any errno. */
static void mpi_init(void)
{
    set_traps(~FE_INEXACT);
    MPI_Init(NULL, NULL);
    reset_state();
    set_traps(FE_ALL_EXCEPT);
}

static void mpi_finalize(void)
{
    set_traps(~FE_INEXACT);
    MPI_Finalize();
    reset_state();
    set_traps(FE_ALL_EXCEPT);
}

static void mpi(void)
{
    for (int round = 0, got; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Irecv(&got, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
        MPI_Isend(&round, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
        MPI_Allreduce(&round, &got, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
        work();
    }
}

static void at_exit(void)
{
    show_state("exit");
}

static void run_sources(char **names)
{
    static const struct test_case cases[] = {
#ifdef WITH_CUDA
        CASE(nvtx), CASE(cuda),
#endif
#ifdef WITH_NCCL
        CASE(nccl),
#endif
        CASE(api),  CASE(kokkos), CASE(mpi_init), CASE(mpi), CASE(mpi_finalize), {0}};
    for (; *names; names++) {
        run_case(cases, *names);
        show_state(*names);
    }
}

static char **small_stack_names;

static void run_and_exit(void)
{
    run_sources(small_stack_names);
    exit(0);
}

int main(int argc, char **argv)
{
    (void)argc;
    customize_state();
    atexit(at_exit);
    traps = getenv("TRAPS") ? FE_ALL_EXCEPT : 0;
    reset_state();
    set_traps(FE_ALL_EXCEPT);
    show_state("main");

    small_stack_names = argv + 1;
    if (strcmp(argv[1], "mpi_init") == 0) { /* MPI itself needs a larger stack for this */
        run_sources((char *[]){"mpi_init", NULL});
        small_stack_names++;
    }
    enum { GUARD_BYTES = 1 << 20 };
    static ucontext_t task;
    char *guard =
        mmap(NULL, GUARD_BYTES + SMALL_STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(guard + GUARD_BYTES, SMALL_STACK_BYTES, PROT_READ | PROT_WRITE);
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = guard + GUARD_BYTES, .ss_size = SMALL_STACK_BYTES};
    makecontext(&task, run_and_exit, 0);
    return setcontext(&task);
}
