/* Cases that run on the CPU. They sleep rather than work, so that a busy machine hardly changes
 * their times. */
#include "tests/support/cases.h"

#include <gprof_mpi.h>
#include <mpi.h>
#include <stdint.h>
#include <unistd.h>

static int rank, ranks;
static char **words;
static double started_ns;

static void work(const char *region, long ms)
{
    gprof_mpi_push_region(region);
    sleep_ms(ms);
    gprof_mpi_pop_region();
}

/* Rank r sends (r + 1) KiB to the next, on a grid of 2 by ranks / 2. */
static void ring(void)
{
    static char out[1 << 16], in[1 << 16];
    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, ranks / 2}, (int[]){0, 0}, 0, &grid);
    gprof_mpi_push_region("solve");
    work("solve", 50 * (rank + 1));
    gprof_mpi_pop_region();
    MPI_Sendrecv(out, 1024 * (rank + 1), MPI_CHAR, (rank + 1) % ranks, 0, in, sizeof in, MPI_CHAR,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        work("private", 30);
}

struct space {
    char name[64];
};
void kokkosp_allocate_data(struct space space, const char *label, const void *at, uint64_t bytes);
void kokkosp_begin_deep_copy(struct space to_space, const char *to_label, const void *to,
                             struct space from_space, const char *from_label, const void *from,
                             uint64_t bytes);
void kokkosp_end_deep_copy(void);

/* Each argument becomes a region, a View, a memory space and a fact. The first is late. */
static void labels(void)
{
    for (int i = 0; words[i]; i++) {
        struct space space = {""}, host = {"Host"};
        const char *at = (const char *)((uintptr_t)(i + 1) << 32);
        snprintf(space.name, sizeof space.name, "%s", words[i]);
        gprof_mpi_add_metadata(words[i], words[i]);
        gprof_mpi_push_region(words[i]);
        kokkosp_allocate_data(space, words[i], at, 4096);
        kokkosp_begin_deep_copy(space, words[i], at + 128, host, "mirror", &host, 4096);
        kokkosp_end_deep_copy();
        sleep_ms(i == 0 && rank == 1 ? 600 : 10);
        gprof_mpi_pop_region();
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void paused(void)
{
    work("solve", 100);
    gprof_mpi_stop();
    if (rank == 1)
        sleep_ms(300);
    MPI_Barrier(MPI_COMM_WORLD);
    gprof_mpi_start();
}

static void killed(void)
{
    gprof_mpi_push_region("main");
    work("solve", 50);
    gprof_mpi_push_region("stuck");
    _exit(0);
}

/* Loops before, around, in and after the main one. */
static void loops(void)
{
    for (int i = 0; i < 50; i++)
        work("read", 1);
    gprof_mpi_push_region("main");
    for (int step = 0; step < 30; step++) {
        gprof_mpi_push_region("cycle");
        for (int i = 0; i < 3; i++)
            work("sweep", 15);
        gprof_mpi_pop_region();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    gprof_mpi_pop_region();
    for (int i = 0; i < 20; i++)
        work("write", 1);
}

/* No regions, and the call that takes the longest comes several times in a step. */
static void bare_loop(void)
{
    for (int step = 0; step < 20; step++) {
        for (int i = 0; i < 4; i++) {
            sleep_ms(rank ? 5 : 0);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        MPI_Bcast(&(int){0}, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

/* No regions, and most calls come once for each neighbour. The loop outlasts the start-up, so that
 * it is the main loop on a busy machine too. */
static void bare_halo(void)
{
    enum { NEIGHBOURS = 4 };
    int received[NEIGHBOURS];
    MPI_Request requests[2 * NEIGHBOURS];
    long step_ms = 5 + (long)((now_ns() - started_ns) / 20e6);
    for (int step = 0; step < 20; step++) {
        sleep_ms(rank ? step_ms : 0);
        for (int i = 0; i < NEIGHBOURS; i++) {
            MPI_Irecv(&received[i], 1, MPI_INT, 1 - rank, i, MPI_COMM_WORLD, &requests[i]);
            MPI_Isend(&rank, 1, MPI_INT, 1 - rank, i, MPI_COMM_WORLD, &requests[NEIGHBOURS + i]);
        }
        MPI_Waitall(2 * NEIGHBOURS, requests, MPI_STATUSES_IGNORE);
    }
}

/* One MPI call for each role and operation, and some whose names only resemble those. */
static void every_role(void)
{
    int flag;
    MPI_File file;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Initialized(&flag);
    MPI_Finalized(&flag);
    MPI_File_open(MPI_COMM_SELF, "scratch", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    MPI_File_close(&file);
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
    MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE);
    MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(&flag, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_SELF);
    MPI_Bcast(&flag, 1, MPI_INT, 0, MPI_COMM_SELF);
}

static void nothing(void)
{
}

int main(int argc, char **argv)
{
    started_ns = now_ns();
    words = argv + 2;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const struct test_case cases[] = {
        CASE(ring),       CASE(labels), CASE(paused),    CASE(killed),    CASE(nothing),
        CASE(every_role), CASE(loops),  CASE(bare_loop), CASE(bare_halo), {0}};
    run_case(cases, argv[1]);
    MPI_Finalize();
}
