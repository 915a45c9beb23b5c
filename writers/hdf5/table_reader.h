/* Reads columns of a finished GPM_BY_RANK table back from the file, a chunk at a time. For the
 * main thread only. Any error is fatal. */
#ifndef GPM_WRITERS_HDF5_TABLE_READER_H
#define GPM_WRITERS_HDF5_TABLE_READER_H

#include "writers/hdf5/tables.h"

#define GPM_COLUMN_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `values` has the columns that were asked for, in that order. */
typedef void gpm_row_visitor(void *context, size_t rank, const int64_t *values);

void gpm_hdf5_read_table(hid_t file, enum gpm_table table, const char *const *columns,
                         gpm_row_visitor *visit, void *context);

#endif
