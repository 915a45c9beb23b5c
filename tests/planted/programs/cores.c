/* Faults in the use of a host's cores. Those in the binding are in how the program is launched. */
#include "tests/planted/programs/planted.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS = 100 };

static void even_ranks(void)
{
    for (int step = 0; step < STEPS; step++) {
        BURN(10);
        reduce();
    }
}

static void ranks_on_one_core(void)
{
    even_ranks();
}

/* Another process computes on the core of rank 1. */
static void other_load(void)
{
    const pid_t other = rank == 1 && !is_fixed ? fork() : -1;
    if (other == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            NO_TAIL_CALL;
    }
    even_ranks();
    if (other > 0) {
        kill(other, SIGKILL);
        waitpid(other, NULL, 0);
    }
}

OWN_FRAME void relax(void)
{
#pragma omp parallel for num_threads(2)
    for (int row = 0; row < 2; row++)
        BURN(10);
}

static void threads_on_one_core(void)
{
    for (int step = 0; step < STEPS; step++)
        relax();
}

OWN_FRAME void assemble(void)
{
    if (is_fixed) {
#pragma omp parallel for num_threads(2)
        for (int row = 0; row < 2; row++)
            BURN(10);
    } else {
        BURN(20);
    }
}

static void serial_part(void)
{
    for (int step = 0; step < STEPS; step++) {
        assemble();
        relax();
    }
}

/* The second half of the cells has nearly all of the particles. */
OWN_FRAME void push_particles(void)
{
#pragma omp parallel for num_threads(2) schedule(static, is_fixed ? 1 : 2)
    for (int cell = 0; cell < 4; cell++)
        BURN(cell < 2 ? 1 : 11);
}

static void uneven_loop(void)
{
    for (int step = 0; step < STEPS; step++) {
        push_particles();
        relax();
    }
}

int main(int argc, char **argv)
{
    const struct test_case faults[] = {CASE(ranks_on_one_core),   CASE(other_load),
                                       CASE(threads_on_one_core), CASE(serial_part),
                                       CASE(uneven_loop),         {0}};
    return run_fault(faults, argc, argv);
}
