/* A job that takes steps until the file "end" exists. Other files plant faults in its last rank:
 * "slow" makes a step take 3 times as long, and "hang" puts the rank to sleep. The argument names
 * the kernel. Work is sleep, and ranks wait by polling between naps, which spares the cores. */
#include "tests/support/kokkos_hooks.h"

enum { STEP_MS = 20 };

static int exists(const char *name)
{
    return access(name, F_OK) == 0;
}

static __attribute__((noinline)) void wait_for_licence(void)
{
    while (exists("hang"))
        sleep_ms(50);
}

/* Whether any rank has seen the end. */
static int agree(int ends)
{
    MPI_Request request;
    if (ranks == 1)
        return ends;
    MPI_Iallreduce(MPI_IN_PLACE, &ends, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done; sleep_ms(1)) {
        kokkosp_push_profile_region("progress");
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        kokkosp_pop_profile_region();
    }
    return ends; /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test has completed it */
}

static const char *label;

static void take_steps(void)
{
    const int is_last = rank == ranks - 1;
    say_ready();
    for (int ends = 0; !ends;) {
        uint64_t id;
        kokkosp_push_profile_region("step");
        kokkosp_begin_parallel_for(label, 0, &id);
        sleep_ms(is_last && exists("slow") ? 3 * STEP_MS : STEP_MS);
        kokkosp_end_parallel_for(id);
        if (is_last)
            wait_for_licence();
        ends = agree(exists("end"));
        kokkosp_pop_profile_region();
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(take_steps), {0}};
    label = argv[argc - 1];
    return run_main(cases, "take_steps");
}
