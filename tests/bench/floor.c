/* The CPU floor: a tool that reads the cycle counter twice and adds to one counter. */
#include "collectors/kokkos/abi.h"

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>

#ifdef __x86_64__
#define TICKS() __builtin_ia32_rdtsc()
#else
#define TICKS()                                                                                    \
    ({                                                                                             \
        uint64_t now;                                                                              \
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(now));                                        \
        now;                                                                                       \
    })
#endif

static volatile uint64_t total;

__attribute__((destructor)) static void report(void)
{
    if (total)
        fprintf(stderr, "ticks %" PRIu64 "\n", total);
}

#define TIMED(call)                                                                                \
    ({                                                                                             \
        uint64_t start = TICKS();                                                                  \
        int result = call;                                                                         \
        total += TICKS() - start;                                                                  \
        result;                                                                                    \
    })

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    return TIMED(PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm));
}

int MPI_Barrier(MPI_Comm comm)
{
    return TIMED(PMPI_Barrier(comm));
}

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    return TIMED(PMPI_Send(buf, count, datatype, dest, tag, comm));
}

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    return TIMED(PMPI_Recv(buf, count, datatype, source, tag, comm, status));
}

int MPI_Testany(int count, MPI_Request array_of_requests[], int *index, int *flag,
                MPI_Status *status)
{
    return TIMED(PMPI_Testany(count, array_of_requests, index, flag, status));
}

void kokkosp_request_tool_settings(uint32_t count, struct gpm_kokkos_settings *settings)
{
    (void)count;
    settings->wants_fences = false;
}

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id)
{
    (void)label, (void)device;
    *id = TICKS();
}

void kokkosp_end_parallel_for(uint64_t id)
{
    total += TICKS() - id;
}

void kokkosp_begin_fence(const char *label, uint32_t device, uint64_t *id)
{
    (void)label, (void)device;
    *id = TICKS();
}

void kokkosp_end_fence(uint64_t id)
{
    total += TICKS() - id;
}

void kokkosp_begin_deep_copy(struct gpm_kokkos_space to_space, const char *to_label, const void *to,
                             struct gpm_kokkos_space from_space, const char *from_label,
                             const void *from, uint64_t bytes)
{
    (void)to_space, (void)to_label, (void)to, (void)from_space, (void)from_label, (void)from;
    (void)bytes;
    total -= TICKS();
}

void kokkosp_end_deep_copy(void)
{
    total += TICKS();
}

void kokkosp_push_profile_region(const char *label)
{
    (void)label;
    total -= TICKS();
}

void kokkosp_pop_profile_region(void)
{
    total += TICKS();
}

void kokkosp_allocate_data(struct gpm_kokkos_space space, const char *label, const void *address,
                           uint64_t bytes)
{
    (void)space, (void)label, (void)address, (void)bytes;
    total -= TICKS();
}

void kokkosp_deallocate_data(struct gpm_kokkos_space space, const char *label, const void *address,
                             uint64_t bytes)
{
    (void)space, (void)label, (void)address, (void)bytes;
    total += TICKS();
}
