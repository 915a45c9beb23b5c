/* What the library and an MPI plug-in know of each other. A plug-in holds all the code that is
 * compiled with mpi.h, for one family of MPI. */
#ifndef GPM_MPI_ATTACH_PLUGIN_INTERFACE_H
#define GPM_MPI_ATTACH_PLUGIN_INTERFACE_H

#include "src/journal/collector_status.h"
#include "src/record/thread_state.h"
#include "src/runtime/redirect.h"

/* The wrappers of one language. A function's other spellings follow it, and share its wrapper. */
struct gpm_mpi_wrappers {
    const struct gpm_redirect *entries;
    size_t count;
};

struct gpm_mpi_plugin {
    const char *release;
    const struct gpm_mpi_wrappers *c, *fortran;
    /* Given the MPI library, and then each library of its Fortran bindings. The last that knows a
     * constant decides, since the library may define one of which the bindings use a copy. */
    void (*find_fortran_constants)(const struct gpm_module *module);
    bool (*init_was_seen)(void);
};

/* The plug-in's only export. */
extern GPM_EXPORT const struct gpm_mpi_plugin gprof_mpi_plugin;

/* The room for a plug-in's state in each thread, which may be reserved before there is one. */
enum { GPM_MPI_THREAD_BYTES = 768 };

extern GPM_HIDDEN struct gpm_status gpm_mpi_status;
extern GPM_HIDDEN struct gpm_thread_slot gpm_mpi_slot;

#endif
