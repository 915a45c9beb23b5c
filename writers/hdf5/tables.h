/* Writes the profile's tables to an HDF5 file: a group for each table, and a dataset for each
 * column. Rows are buffered, and written a chunk at a time. Only the main thread calls HDF5. Any
 * error is fatal. */
#ifndef GPM_WRITERS_HDF5_TABLES_H
#define GPM_WRITERS_HDF5_TABLES_H

#include "src/base/array.h"
#include "src/format/schema.h"

#include <hdf5.h>

struct gpm_table_writer {
    int64_t *values[GPM_MAX_COLUMNS]; /* of the rows that wait for their chunk to fill */
    size_t buffered;
    hsize_t written;
    hid_t columns[GPM_MAX_COLUMNS]; /* open once anything is written */
};

struct gpm_hdf5_file {
    hid_t id;
    struct gpm_table_writer tables[GPM_TABLE_COUNT];
};

void gpm_hdf5_create(struct gpm_hdf5_file *file, const char *path, bool complete);
/* Whether some of the run's ranks have no journal. */
void gpm_hdf5_set_partial(struct gpm_hdf5_file *file, bool partial);
void gpm_hdf5_append(struct gpm_hdf5_file *file, enum gpm_table table, const void *row);
void gpm_hdf5_append_rows(struct gpm_hdf5_file *file, enum gpm_table table, const void *rows,
                          size_t count);
void gpm_hdf5_write_strings(struct gpm_hdf5_file *file, const struct gpm_array *strings);
/* Writes out and closes every table but /digest, the empty ones too. No row may be appended to them
 * afterwards. */
void gpm_hdf5_finish_tables(struct gpm_hdf5_file *file);
/* Adds to each known value of a column of a finished table. */
void gpm_hdf5_add_to_column(struct gpm_hdf5_file *file, enum gpm_table table, const char *column,
                            int64_t amount);
void gpm_hdf5_finish_digest(struct gpm_hdf5_file *file);
void gpm_hdf5_close(struct gpm_hdf5_file *file);

/* For a dataset of one or two dimensions, with values of its own type. */
void gpm_hdf5_write_rows(hid_t dataset, hsize_t first, hsize_t count, const void *values);

/* Returns what an HDF5 function returned, and fails if that is an error. */
hid_t gpm_h5_check(hid_t result);

#endif
