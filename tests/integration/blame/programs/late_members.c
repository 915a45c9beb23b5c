/* Three ranks. Rank 2 sleeps before it takes part in what the argument names. */
#include "tests/support/cases.h"

#include <gprof_mpi.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

enum { LATE = 2 };
static int rank;

static void delay(void)
{
    if (rank != LATE)
        return;
    gprof_mpi_push_region("delay");
    sleep_ms(100);
    gprof_mpi_pop_region();
}

/* Ranks 0 and 1 first make more collectives than the store holds. */
static void after_many(void)
{
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank == LATE, 0, &pair);
    for (int i = 0; i < 9000; i++)
        MPI_Barrier(pair);
    MPI_Comm_free(&pair);
}

/* Each time on a new communicator, in which the ranks have other numbers. */
static void reductions(void)
{
    for (int i = 0; i < 3; i++) {
        MPI_Comm reversed;
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
        delay();
        MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, reversed);
        MPI_Comm_free(&reversed);
    }
}

static void *barrier_on(void *comm)
{
    sleep_ms(rank == LATE ? 100 : 0);
    MPI_Barrier(*(MPI_Comm *)comm);
    return NULL;
}

/* A barrier on another thread begins and ends while the ranks wait in a reduction, but only
 * after enough reductions to be a sample. */
static void overlapping(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    for (int i = 0; i < 25; i++) {
        const bool overlaps = i >= 20;
        pthread_t thread;
        if (overlaps)
            pthread_create(&thread, NULL, barrier_on, &copy);
        if (overlaps && rank == LATE) {
            pthread_join(thread, NULL);
            delay();
        }
        MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (overlaps && rank != LATE)
            pthread_join(thread, NULL);
    }
}

/* Rank 2 only collects results. It ends last, since rank 0 is slow and rank 1 has nothing to do. */
static void idle_manager(void)
{
    for (int i = 0; i < 20; i++) {
        sleep_ms(rank == 0 ? 40 : 0);
        for (int worker = 0; rank == 2 && worker < 2; worker++)
            MPI_Recv(&(int){0}, 1, MPI_INT, worker, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank != 2)
            MPI_Send(&rank, 1, MPI_INT, 2, 0, MPI_COMM_WORLD);
    }
    sleep_ms(rank == 2 ? 20 : 0);
}

static void killed(void)
{
    reductions();
    PMPI_Barrier(MPI_COMM_WORLD);
    raise(SIGKILL);
}

/* Every way of waiting for one peer, on a communicator in which the late rank is 0. */
static void peers(void)
{
    MPI_Comm comm;
    MPI_Request request;
    int value = 0;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    for (int i = 0; rank == LATE && i < 4; i++) {
        delay();
        MPI_Send(&value, 1, MPI_INT, 2, 0, comm);
    }
    if (rank == 0) {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Recv_init(&value, 1, MPI_INT, 0, 0, comm, &request);
        MPI_Start(&request);
        MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
        MPI_Start(&request);
        for (int is_done = 0; !is_done;)
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
        MPI_Ssend(&value, 1, MPI_INT, 0, 1, comm);
    }
    delay();
    if (rank == LATE)
        MPI_Recv(&value, 1, MPI_INT, 2, 1, comm, MPI_STATUS_IGNORE);
    delay();
    MPI_Bcast(&value, 1, MPI_INT, 0, comm);
}

int main(int argc, char **argv)
{
    const bool has_threads = strcmp(argv[1], "overlapping") == 0;
    MPI_Init_thread(NULL, NULL, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i < argc; i++)
        run_case((struct test_case[]){CASE(after_many),
                                      CASE(reductions),
                                      CASE(killed),
                                      CASE(peers),
                                      CASE(overlapping),
                                      CASE(idle_manager),
                                      {0}},
                 argv[i]);
    MPI_Finalize();
    return 0;
}
