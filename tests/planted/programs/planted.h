/* What the programs with planted faults share. The first argument names the fault, and a last
 * argument "fixed" switches it off. */
#ifndef PLANTED_H
#define PLANTED_H

#include "tests/integration/sampler/programs/burn.h"
#include "tests/support/cases.h"

#include <mpi.h>
#include <stdbool.h>

static int rank, ranks;
static bool is_fixed;

/* Ends a step as most solvers do. */
static inline void reduce(void)
{
    MPI_Allreduce(MPI_IN_PLACE, &(double){0}, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* The list ends with {0}. */
static inline int run_fault(const struct test_case *faults, int argc, char **argv)
{
    int provided;
    is_fixed = strcmp(argv[argc - 1], "fixed") == 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    run_case(faults, argv[1]);
    MPI_Finalize();
    return 0;
}

#endif
