/* Faults that make ranks wait for each other, or communicate at too high a cost. Those for more
 * than two ranks sleep in place of work, so that they need no more than two cores. */
#include "tests/planted/programs/planted.h"

#include <stdlib.h>
#include <unistd.h>

OWN_FRAME void even_part(double ms)
{
    BURN(ms);
}

OWN_FRAME void uneven_part(double ms)
{
    BURN(ms);
    NO_TAIL_CALL;
}

OWN_FRAME void slow_stage(int ms)
{
    usleep(1000U * (unsigned)ms);
    NO_TAIL_CALL;
}

static void send_to(int peer)
{
    MPI_Send(&rank, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
}

static void receive_from(int peer)
{
    MPI_Recv(&(int){0}, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void heavy_rank(void)
{
    for (int step = 0; step < 100; step++) {
        even_part(3);
        uneven_part(is_fixed ? 5 : rank == 1 ? 9 : 1);
        reduce();
    }
}

/* The totals of the ranks are equal. */
static void moving_load(void)
{
    for (int step = 0; step < 120; step++) {
        even_part(4);
        uneven_part(is_fixed ? 5 : step % ranks == rank ? 9 : 1);
        reduce();
    }
}

/* The same, for a run under GPROF_MPI_BARRIER. */
static void measured_load(void)
{
    moving_load();
}

/* The same, but the waiting is in an exchange with a neighbour, and none is left for the sum. */
static void moving_halo(void)
{
    for (int step = 0; step < 120; step++) {
        even_part(4);
        uneven_part(is_fixed ? 5 : step % ranks == rank ? 9 : 1);
        MPI_Sendrecv_replace(&(int){0}, 1, MPI_INT, (rank + 1) % ranks, 0,
                             (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        reduce();
    }
}

/* Each rank waits for the next, and only the last is slow. There is no collective. */
static void chain_of_waits(void)
{
    const bool is_last = rank == ranks - 1;
    for (int step = 0; step < 40; step++) {
        MPI_Request request;
        MPI_Irecv(&(int){0}, 1, MPI_INT, is_last ? MPI_PROC_NULL : rank + 1, 0, MPI_COMM_WORLD,
                  &request);
        slow_stage(is_fixed ? 10 : is_last ? 6 * ranks + 4 : 4);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        send_to(rank ? rank - 1 : MPI_PROC_NULL);
    }
}

/* Rank 0 tests a request in a loop, and naps between the tests. */
static void polled_sender(void)
{
    for (int step = 0; step < 10; step++) {
        uneven_part(is_fixed ? 50 : rank == 1 ? 90 : 10);
        MPI_Request request;
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        for (int is_done = 0; !is_done; usleep(200))
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
}

/* Rank 0 only collects results. With the fix, it takes half of the work. */
static void idle_manager(void)
{
    for (int step = 0; step < 100; step++) {
        if (rank == 0) {
            even_part(is_fixed ? 5 : 0);
            MPI_Recv(&(int){0}, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            even_part(is_fixed ? 5 : 10);
            MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        }
    }
}

/* A third rank only collects results, and spins meanwhile on one of the two cores. */
static void surplus_manager(void)
{
    const int manager = 2;
    for (int step = 0; step < 100; step++) {
        if (rank == manager) {
            receive_from(0);
            receive_from(1);
        } else {
            even_part(10);
            send_to(ranks > manager ? manager : MPI_PROC_NULL);
        }
    }
}

/* A rank starts its step only when the rank before it has finished its own. */
static void one_after_another(void)
{
    for (int step = 0; step < 60; step++) {
        receive_from(rank && !is_fixed ? rank - 1 : MPI_PROC_NULL);
        even_part(8);
        send_to(rank < ranks - 1 && !is_fixed ? rank + 1 : MPI_PROC_NULL);
        reduce();
    }
}

OWN_FRAME void library_sum(double *values, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    NO_TAIL_CALL;
}

OWN_FRAME void solve(void)
{
    static double values[5000];
    even_part(2);
    for (int i = 0; i < 5000; i += is_fixed ? 5000 : 1)
        library_sum(&values[i], is_fixed ? 5000 : 1);
    NO_TAIL_CALL;
}

static void tiny_sums(void)
{
    for (int step = 0; step < 200; step++)
        solve();
}

OWN_FRAME void swap(char *data, int bytes)
{
    MPI_Sendrecv(data, bytes, MPI_CHAR, 1 - rank, 0, data + bytes, bytes, MPI_CHAR, 1 - rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    NO_TAIL_CALL;
}

static void tiny_sends(void)
{
    static char data[2 * 8 * 5000];
    for (int step = 0; step < 200; step++) {
        even_part(2);
        for (int i = 0; i < (is_fixed ? 1 : 5000); i++)
            swap(data, is_fixed ? 8 * 5000 : 8);
    }
}

static void tiny_sums_and_sends(void)
{
    static char data[2 * 8 * 2000];
    static double values[4000];
    const int rounds = is_fixed ? 1 : 2000;
    for (int step = 0; step < 200; step++) {
        even_part(2);
        for (int i = 0; i < rounds; i++) {
            swap(data, 8 * 2000 / rounds);
            library_sum(values, 2000 / rounds);
            library_sum(values + 2000, 2000 / rounds);
        }
    }
}

static void many_barriers(void)
{
    for (int step = 0; step < 200; step++) {
        even_part(2);
        for (int i = 0; i < (is_fixed ? 1 : 15000); i++)
            MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void new_communicators(void)
{
    for (int step = 0; step < 200; step++) {
        even_part(2);
        for (int i = 0; i < (is_fixed ? 1 : 300); i++) {
            MPI_Comm both;
            MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &both);
            MPI_Comm_free(&both);
        }
    }
}

static void many_fences(void)
{
    int *value;
    MPI_Win window;
    MPI_Win_allocate(sizeof *value, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &value, &window);
    for (int step = 0; step < 200; step++) {
        even_part(2);
        for (int i = 0; i < (is_fixed ? 1 : 10000); i++)
            MPI_Win_fence(0, window);
        MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
        MPI_Win_fence(0, window);
    }
    MPI_Win_free(&window);
}

enum { LARGE = 16 << 20 };

/* As one_after_another, with messages that are large but take little of the time. */
static void large_relay(void)
{
    static char data[256 << 10];
    const int next = is_fixed ? MPI_PROC_NULL : 1 - rank;
    for (int step = 0; step < 60; step++) {
        MPI_Recv(data, sizeof data, MPI_CHAR, step || rank ? next : MPI_PROC_NULL, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        even_part(8);
        MPI_Send(data, sizeof data, MPI_CHAR, step < 59 || !rank ? next : MPI_PROC_NULL, 0,
                 MPI_COMM_WORLD);
    }
}

static void large_sends(void)
{
    char *data = memset(malloc(2 * LARGE), 1, 2 * LARGE);
    for (int step = 0; step < 100; step++) {
        even_part(4);
        swap(data, is_fixed ? LARGE / 256 : LARGE);
    }
    free(data);
}

static void transposes(void)
{
    char *data = memset(malloc(2 * LARGE), 1, 2 * LARGE);
    const int block = (is_fixed ? LARGE / 256 : LARGE) / ranks;
    for (int step = 0; step < 100; step++) {
        even_part(4);
        MPI_Alltoall(data, block, MPI_CHAR, data + LARGE, block, MPI_CHAR, MPI_COMM_WORLD);
    }
    free(data);
}

int main(int argc, char **argv)
{
    const struct test_case faults[] = {CASE(heavy_rank),
                                       CASE(moving_load),
                                       CASE(moving_halo),
                                       CASE(measured_load),
                                       CASE(chain_of_waits),
                                       CASE(polled_sender),
                                       CASE(idle_manager),
                                       CASE(surplus_manager),
                                       CASE(large_relay),
                                       CASE(tiny_sums_and_sends),
                                       CASE(one_after_another),
                                       CASE(tiny_sums),
                                       CASE(tiny_sends),
                                       CASE(large_sends),
                                       CASE(transposes),
                                       CASE(many_barriers),
                                       CASE(new_communicators),
                                       CASE(many_fences),
                                       {0}};
    return run_fault(faults, argc, argv);
}
