#include "writers/hdf5/table_reader.h"

#include "src/base/compiler.h"
#include "writers/hdf5/chunk_deflate.h"

/* Reads up to GPM_CHUNK_ROWS values, and returns how many there were. */
static hsize_t read_chunk(hid_t table, const char *column, hsize_t first, int64_t *values)
{
    hid_t dataset = gpm_h5_check(H5Dopen2(table, column, H5P_DEFAULT));
    hid_t in_file = gpm_h5_check(H5Dget_space(dataset));
    hsize_t count = GPM_MIN((hsize_t)gpm_h5_check(H5Sget_simple_extent_npoints(in_file)) - first,
                            GPM_CHUNK_ROWS);
    if (count) {
        hid_t in_memory = gpm_h5_check(H5Screate_simple(1, &count, NULL));
        gpm_h5_check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL));
        gpm_h5_check(H5Dread(dataset, H5T_NATIVE_INT64, in_memory, in_file, H5P_DEFAULT, values));
        gpm_h5_check(H5Sclose(in_memory));
    }
    gpm_h5_check(H5Sclose(in_file));
    gpm_h5_check(H5Dclose(dataset));
    return count;
}

void gpm_hdf5_read_table(hid_t file, enum gpm_table table, const char *const *columns,
                         gpm_row_visitor *visit, void *context)
{
    static int64_t ranks[GPM_CHUNK_ROWS], values[GPM_MAX_COLUMNS][GPM_CHUNK_ROWS];
    hid_t group = gpm_h5_check(H5Gopen2(file, gpm_tables[table].name, H5P_DEFAULT));
    for (hsize_t first = 0, count; (count = read_chunk(group, "rank", first, ranks));
         first += count) {
        for (size_t column = 0; columns[column]; column++)
            read_chunk(group, columns[column], first, values[column]);
        for (size_t i = 0; i < count; i++) {
            int64_t row[GPM_MAX_COLUMNS];
            for (size_t column = 0; columns[column]; column++)
                row[column] = values[column][i];
            visit(context, (size_t)ranks[i], row);
        }
    }
    gpm_h5_check(H5Gclose(group));
}
