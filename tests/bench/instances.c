/* The wrapper's step for blame, on its own: the two clock reads and the call into MPI around it
 * vary by more than it costs. The collectives are a microsecond apart. */
#include "src/record/instances.c" /* NOLINT(bugprone-suspicious-include) */
#include "mpi/accounting/waits.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 100000000, TICKS_APART = 2600 };

bool gpm_mpi_is_serialized = true;
uint64_t gpm_handle_generation;
static _Alignas(GPM_RECORD_ALIGNMENT) char journal[2 << 20];
static size_t used = 4096;
char *gpm_journal_base = journal;

gpm_ref gpm_journal_append(enum gpm_record_type type, const void *head, size_t head_size,
                           const void *tail, size_t tail_size)
{
    (void)type, (void)head, (void)tail;
    const size_t at = used;
    used += GPM_ROUND_UP(head_size + tail_size, GPM_RECORD_ALIGNMENT);
    return (gpm_ref)at;
}

/* The communicator and its group are cached, as in all but a first call. */
void gpm_handles_clear(struct gpm_mpi_thread *mpi)
{
    (void)mpi;
    abort();
}

const struct gpm_comm *gpm_comm_slow(struct gpm_mpi_thread *mpi, MPI_Comm comm)
{
    (void)mpi, (void)comm;
    abort();
}

struct gpm_collective_group *gpm_comm_find_group(struct gpm_mpi_thread *mpi)
{
    (void)mpi;
    abort();
}

GPM_HOT void note(const struct gpm_call *call, uint64_t start)
{
    gpm_note_collective(call, start, MPI_COMM_WORLD);
}

/* What the wrapper does anyway, for the call's bytes. */
GPM_HOT void look_up(const struct gpm_call *call, uint64_t start)
{
    call->mpi->blocked_ticks = start + (uint64_t)gpm_comm(call->mpi, MPI_COMM_WORLD)->size;
}

/* The step is inlined, as it is in a wrapper, which has saved its registers already. */
GPM_HOT double cpu_ns_of_each(void (*step)(const struct gpm_call *, uint64_t), bool is_serialized)
{
    static struct gpm_collective_group group = {.instances = {.id = 1, .members = 2}};
    static struct gpm_mpi_thread mpi;
    static uint64_t now;
    mpi.comm = (struct gpm_comm){.handle = MPI_COMM_WORLD, .size = 2, .group = &group};
    const struct gpm_call call = {.mpi = &mpi, .node = gpm_journal_at(1024), .ticks = 1000};
    gpm_mpi_is_serialized = is_serialized;
    const clock_t before = clock();
    for (int i = 0; i < CALLS; i++) {
        __asm__ volatile("" : : "r"(&call) : "memory"); /* in place of the call into MPI */
        step(&call, now += TICKS_APART);
    }
    return 1e9 * (double)(clock() - before) / CLOCKS_PER_SEC / CALLS;
}

int main(void)
{
    const double anyway_ns = cpu_ns_of_each(look_up, true);
    printf("%.2f ns a collective\n", cpu_ns_of_each(note, true) - anyway_ns);
    printf("%.2f ns under MPI_THREAD_MULTIPLE\n", cpu_ns_of_each(note, false) - anyway_ns);
    printf("%zu instances kept, in %zu KiB\n", count, used >> 10);
    return count < GPM_MAX_INSTANCES / 4;
}
