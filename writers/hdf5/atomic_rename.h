/* The profile is written under a temporary name, and renamed once it is whole. No existing file
 * is ever replaced. For the main thread only. Any error is fatal, and removes the temporary
 * file, as SIGTERM, SIGINT and SIGHUP do. */
#ifndef GPM_WRITERS_HDF5_ATOMIC_RENAME_H
#define GPM_WRITERS_HDF5_ATOMIC_RENAME_H

#include <stdbool.h>

/* Takes over the empty temporary file that the merge has made beside `wanted`. */
void gpm_atomic_rename_prepare(const char *empty_file, const char *wanted);

/* Returns the final name: `wanted`, or that with a number in it if such a file exists. A temporary
 * profile is not synchronised to the disk. */
const char *gpm_atomic_rename_commit(const char *wanted, bool is_private, bool is_temporary);

#endif
