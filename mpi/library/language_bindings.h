/* Reads arguments as each language binding passes them, so that one set of rules serves all. Any
 * thread may call these. */
#ifndef GPM_MPI_LIBRARY_LANGUAGE_BINDINGS_H
#define GPM_MPI_LIBRARY_LANGUAGE_BINDINGS_H

#include "src/base/compiler.h"
#include "src/base/elf_module.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum gpm_binding {
    GPM_C,
    GPM_FORTRAN, /* mpif.h and use mpi */
    GPM_F08,
    GPM_F08_DESCRIPTORS, /* use mpi_f08, with each buffer behind a descriptor */
};

/* The array of counts of a v or w collective. */
struct gpm_counts {
    const void *at;
    bool is_wide; /* MPI_Count, not int */
};

/* An array of datatypes, requests or statuses. */
struct gpm_handle_array {
    void *at;
    enum gpm_binding binding;
};

/* Looks for the constants in one of MPI's libraries, before any wrapper needs them. */
void gpm_fortran_find_constants(const struct gpm_module *module);
bool gpm_fortran_is_in_place(const void *buffer, enum gpm_binding binding);
bool gpm_fortran_ignores_status(const void *status);

GPM_HOT int64_t gpm_count_at(struct gpm_counts counts, int index)
{
    return counts.is_wide ? ((const MPI_Count *)counts.at)[index] : ((const int *)counts.at)[index];
}

GPM_HOT MPI_Datatype gpm_type_at(struct gpm_handle_array types, int index)
{
    return types.binding == GPM_C ? ((const MPI_Datatype *)types.at)[index]
                                  : PMPI_Type_f2c(((const MPI_Fint *)types.at)[index]);
}

GPM_HOT MPI_Request gpm_request_at(struct gpm_handle_array requests, int index)
{
    return requests.binding == GPM_C ? ((const MPI_Request *)requests.at)[index]
                                     : PMPI_Request_f2c(((const MPI_Fint *)requests.at)[index]);
}

GPM_HOT bool gpm_ignores_status(struct gpm_handle_array statuses)
{
    return statuses.binding == GPM_C ? statuses.at == MPI_STATUS_IGNORE
                                     : gpm_fortran_ignores_status(statuses.at);
}

/* What to pass to MPI in place of a status that the application ignores. */
GPM_HOT void *gpm_status_or_fallback(struct gpm_handle_array status, MPI_Status *fallback)
{
    return gpm_ignores_status(status) ? fallback : status.at;
}

GPM_HOT int gpm_status_source(struct gpm_handle_array status)
{
    return *(const int *)((const char *)status.at + offsetof(MPI_Status, MPI_SOURCE));
}

GPM_HOT int gpm_status_tag(struct gpm_handle_array status)
{
    return *(const int *)((const char *)status.at + offsetof(MPI_Status, MPI_TAG));
}

/* In both families a Fortran status has the bytes of a C one, if not its alignment. */
GPM_HOT MPI_Status gpm_status_at(struct gpm_handle_array statuses, int index)
{
    MPI_Status status;
    memcpy(&status, (const char *)statuses.at + (size_t)index * sizeof status, sizeof status);
    return status;
}

/* The bytes that arrived. Only the receive of a message that had a request can have been
 * cancelled: elsewhere, MPI may leave that part of the status unset. */
GPM_HOT int64_t gpm_status_bytes(struct gpm_handle_array statuses, int index, bool may_be_cancelled)
{
    MPI_Status status = gpm_status_at(statuses, index);
#ifdef OPEN_MPI
    /* What the calls below would say, without their cost. */
    return may_be_cancelled && status._cancelled ? 0 : (int64_t)status._ucount;
#else
    int cancelled = 0;
    MPI_Count bytes = 0;
    if (may_be_cancelled)
        PMPI_Test_cancelled(&status, &cancelled);
    if (!cancelled)
        PMPI_Get_elements_x(&status, MPI_BYTE, &bytes);
    return GPM_MAX(bytes, 0);
#endif
}

bool gpm_status_is_cancelled(struct gpm_handle_array statuses, int index);

#endif
