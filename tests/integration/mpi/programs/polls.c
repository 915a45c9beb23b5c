/* Dense runs of polls on one rank, each in a region. */
#include "gprof_mpi.h"
#include "tests/support/cases.h"

#include <mpi.h>

enum { BURSTS = 12, POLLS = 20000, PAUSE_MS = 40, SLOW_MS = 200, BYTES = 12 };

static void probe(void)
{
    int is_there;
    MPI_Iprobe(0, 1, MPI_COMM_WORLD, &is_there, MPI_STATUS_IGNORE);
}

static void bursts_and_pauses(void)
{
    for (int burst = 0; burst < BURSTS; burst++) {
        for (int poll = 0; poll < POLLS; poll++)
            probe();
        sleep_ms(PAUSE_MS);
    }
}

/* Prints the time of the work. */
static void work_between(void)
{
    double work_ns = 0;
    for (int poll = 0; poll < POLLS; poll++) {
        probe();
        double start = now_ns(), now;
        while ((now = now_ns()) < start + 2000)
            continue;
        work_ns += now - start;
    }
    printf("%.0f\n", work_ns);
}

static void receives(void)
{
    char sent[BYTES] = "", received[BYTES];
    for (int burst = 0; burst < BURSTS; burst++) {
        MPI_Request request;
        MPI_Irecv(received, BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
        for (int poll = 0, is_done = 0; !is_done; poll++) {
            if (poll == POLLS)
                MPI_Send(sent, BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        }
    } /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test completes it */
}

static int query_slowly(void *state, MPI_Status *status)
{
    (void)state;
    sleep_ms(SLOW_MS);
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_nothing(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

static void slow_last_poll(void)
{
    MPI_Request request;
    MPI_Status status;
    MPI_Grequest_start(query_slowly, free_nothing, cancel_nothing, NULL, &request);
    for (int poll = 0, is_done = 0; !is_done; poll++) {
        if (poll == POLLS)
            MPI_Grequest_complete(request);
        MPI_Test(&request, &is_done, &status);
    }
}

int main(void)
{
    const struct test_case cases[] = {CASE(bursts_and_pauses), CASE(work_between), CASE(receives),
                                      CASE(slow_last_poll)};
    MPI_Init(NULL, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        gprof_mpi_push_region(cases[i].name);
        cases[i].run();
        gprof_mpi_pop_region();
    }
    return MPI_Finalize();
}
