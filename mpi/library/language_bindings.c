#include "mpi/library/language_bindings.h"

#include <string.h>

/* The addresses that stand for MPI_IN_PLACE and for ignored statuses in Fortran, or the library's
 * variables that hold them. */
static const void *in_place, *in_place_f08, *ignored_status, *ignored_statuses;
static const void *const *in_place_holder, *const *status_ignore_holders[4];
/* MPICH fills the holders in its first Fortran call, which may be the one under way. */
static void (*fill_holders)(void);

#define FIND(variable, name)                                                                       \
    do {                                                                                           \
        void *found = gpm_module_variable(module, name);                                           \
        if (found)                                                                                 \
            GPM_STORE(variable, found);                                                            \
    } while (0)

void gpm_fortran_find_constants(const struct gpm_module *module)
{
#ifdef OPEN_MPI
    /* These are common blocks, of which a process may have several copies. The ones that count are
     * those of the mpif.h library, which the other bindings call. */
    if (!gpm_module_symbol(module, "pmpi_initialized_"))
        return;
    FIND(in_place, "mpi_fortran_in_place_");
    FIND(in_place_f08, "mpi_fortran_in_place_");
    FIND(ignored_status, "mpi_fortran_status_ignore_");
    FIND(ignored_statuses, "mpi_fortran_statuses_ignore_");
#else
    FIND(in_place_holder, "MPIR_F_MPI_IN_PLACE");
    FIND(in_place_f08, "MPIR_F08_MPI_IN_PLACE");
    FIND(status_ignore_holders[0], "MPI_F_STATUS_IGNORE");
    FIND(status_ignore_holders[1], "MPI_F_STATUSES_IGNORE");
    FIND(status_ignore_holders[2], "MPI_F08_STATUS_IGNORE");
    FIND(status_ignore_holders[3], "MPI_F08_STATUSES_IGNORE");
    if (gpm_module_symbol(module, "mpirinitf_"))
        GPM_STORE(fill_holders, gpm_module_find(module, "mpirinitf_"));
#endif
}

/* Threads may do it at the same time, since they store the same values. */
static void ensure_holders(void)
{
    void (*fill)(void) = GPM_LOAD(fill_holders);
    if (GPM_UNLIKELY(fill)) {
        fill();
        GPM_STORE(fill_holders, NULL);
    }
}

bool gpm_fortran_is_in_place(const void *buffer, enum gpm_binding binding)
{
    ensure_holders();
    if (binding == GPM_F08_DESCRIPTORS)
        buffer = *(const void *const *)buffer; /* the standard puts the base address first */
    if (binding != GPM_FORTRAN)
        return buffer && buffer == in_place_f08;
    return buffer && buffer == (in_place_holder ? *in_place_holder : in_place);
}

bool gpm_fortran_ignores_status(const void *status)
{
    ensure_holders();
    for (size_t i = 0; i < GPM_COUNT(status_ignore_holders); i++)
        if (status_ignore_holders[i] && status == *status_ignore_holders[i])
            return true;
    return status && (status == ignored_status || status == ignored_statuses);
}

bool gpm_status_is_cancelled(struct gpm_handle_array statuses, int index)
{
    MPI_Status status = gpm_status_at(statuses, index);
    int is_cancelled = 0;
    PMPI_Test_cancelled(&status, &is_cancelled);
    return is_cancelled;
}
