/* Fills /digest: a copy of the few columns that describe a job, with their texts, in one dataset.
 * Opening a dataset takes longer than reading it, and `gprof-mpi fleet` opens thousands of
 * profiles. doc/reference/file-format.md gives the layout. For the main thread only. Any error is
 * fatal. */
#ifndef GPM_WRITERS_DIGEST_H
#define GPM_WRITERS_DIGEST_H

#include "writers/hdf5/tables.h"
#include "writers/name_tables.h"

/* The other tables must be finished. */
void gpm_digest_write(const struct gpm_name_tables *names, struct gpm_hdf5_file *file);

#endif
