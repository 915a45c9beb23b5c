#include "writers/hdf5/tables.h"

#include "writers/fatal.h"
#include "writers/hdf5/compress_pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_DEFLATED_ROWS = 1024 };

hid_t gpm_h5_check(hid_t result)
{
    if (result < 0)
        gpm_fail("cannot write the profile: %s", errno ? strerror(errno) : "HDF5 failed");
    errno = 0;
    return result;
}

/* It stays open, as the scalar space below does: a profile has hundreds of attributes. */
static hid_t text_type(void)
{
    static hid_t type;
    if (type)
        return type;
    type = gpm_h5_check(H5Tcopy(H5T_C_S1));
    gpm_h5_check(H5Tset_size(type, H5T_VARIABLE));
    gpm_h5_check(H5Tset_cset(type, H5T_CSET_UTF8));
    return type;
}

static void set_attribute(hid_t object, const char *name, hid_t type, const void *value)
{
    static hid_t scalar;
    if (!scalar)
        scalar = gpm_h5_check(H5Screate(H5S_SCALAR));
    hid_t attribute =
        gpm_h5_check(H5Acreate2(object, name, type, scalar, H5P_DEFAULT, H5P_DEFAULT));
    gpm_h5_check(H5Awrite(attribute, type, value));
    gpm_h5_check(H5Aclose(attribute));
}

static void set_text_attribute(hid_t object, const char *name, const char *text)
{
    set_attribute(object, name, text_type(), &text);
}

void gpm_hdf5_create(struct gpm_hdf5_file *file, const char *path, bool complete)
{
    /* Some cluster file systems have no flock, and nobody else knows this file's name. */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t access = gpm_h5_check(H5Pcreate(H5P_FILE_ACCESS));
    gpm_h5_check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    *file = (struct gpm_hdf5_file){
        .id = gpm_h5_check(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access))};
    gpm_h5_check(H5Pclose(access));
    /* The chunk indices of 1.10 have checksums, and take no room for a single chunk. Its superblock
     * would keep readers out of a file that someone has open for writing. */
    gpm_h5_check(H5Fset_libver_bounds(file->id, H5F_LIBVER_V110, H5F_LIBVER_V110));

    set_text_attribute(file->id, "format", "gprof_mpi");
    set_attribute(file->id, "format_version", H5T_NATIVE_INT64, &(int64_t){GPM_FORMAT_VERSION});
    set_attribute(file->id, "complete", H5T_NATIVE_INT64, &(int64_t){complete});
}

void gpm_hdf5_set_partial(struct gpm_hdf5_file *file, bool partial)
{
    set_attribute(file->id, "partial", H5T_NATIVE_INT64, &(int64_t){partial});
}

/* Enums have 64 bits like everything else, which compression takes away again. They stay open. */
static hid_t type_of(const struct gpm_column *column)
{
    static hid_t enums[GPM_TYPE_COUNT];
    const struct gpm_enum_schema *members = &gpm_enums[column->type];
    if (!members->count)
        return column->type == GPM_TYPE_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
    hid_t *type = &enums[column->type];
    if (*type)
        return *type;
    *type = gpm_h5_check(H5Tenum_create(H5T_NATIVE_INT64));
    for (int64_t value = 0; value < (int64_t)members->count; value++)
        gpm_h5_check(H5Tenum_insert(*type, members->names[value], &value));
    return *type;
}

static hid_t column_layout(hsize_t rows)
{
    hid_t layout = gpm_h5_check(H5Pcreate(H5P_DATASET_CREATE));
    if (rows)
        gpm_h5_check(H5Pset_chunk(layout, 1, &rows));
    if (rows >= MIN_DEFLATED_ROWS) { /* deflate has a checksum of its own */
        gpm_h5_check(H5Pset_shuffle(layout));
        gpm_h5_check(H5Pset_deflate(layout, 1));
    } else if (rows) {
        gpm_h5_check(H5Pset_fletcher32(layout));
    }
    return layout;
}

static hid_t create_column(hid_t group, const struct gpm_column *column, hid_t space, hid_t layout)
{
    static const char *const indexed[GPM_TYPE_COUNT] = {
        [GPM_TYPE_TEXT] = "/strings",       [GPM_TYPE_INLINE_TEXT] = "/strings",
        [GPM_TYPE_NODE] = "/nodes",         [GPM_TYPE_FRAME] = "/frames",
        [GPM_TYPE_FUNCTION] = "/functions", [GPM_TYPE_SITE] = "/sites"};
    hid_t dataset = gpm_h5_check(
        H5Dcreate2(group, column->name, type_of(column), space, H5P_DEFAULT, layout, H5P_DEFAULT));
    set_text_attribute(dataset, "unit", column->unit);
    set_text_attribute(dataset, "description", column->description);
    if (indexed[column->type])
        set_text_attribute(dataset, "index_of", indexed[column->type]);
    return dataset;
}

/* Past 8 members, HDF5 by default gives a group a heap and a B-tree, which take longer to make. */
static hid_t create_group(hid_t file, const char *name, size_t members)
{
    enum { MAX_LISTED_MEMBERS = 64, TYPICAL_NAME_LENGTH = 12 };
    hid_t layout = gpm_h5_check(H5Pcreate(H5P_GROUP_CREATE));
    gpm_h5_check(H5Pset_link_phase_change(layout, MAX_LISTED_MEMBERS, MAX_LISTED_MEMBERS));
    gpm_h5_check(H5Pset_est_link_info(layout, (unsigned)members, TYPICAL_NAME_LENGTH));
    hid_t group = gpm_h5_check(H5Gcreate2(file, name, H5P_DEFAULT, layout, H5P_DEFAULT));
    gpm_h5_check(H5Pclose(layout));
    return group;
}

static void create_table(struct gpm_hdf5_file *file, enum gpm_table table)
{
    const struct gpm_table_schema *schema = &gpm_tables[table];
    struct gpm_table_writer *writer = &file->tables[table];
    const hsize_t rows = writer->buffered, most = rows == GPM_CHUNK_ROWS ? H5S_UNLIMITED : rows;
    hid_t group = create_group(file->id, schema->name, schema->width);
    hid_t space = gpm_h5_check(H5Screate_simple(1, &rows, &most)), layout = column_layout(rows);
    for (size_t i = 0; i < schema->width; i++)
        writer->columns[i] = create_column(group, &schema->columns[i], space, layout);
    gpm_h5_check(H5Pclose(layout));
    gpm_h5_check(H5Sclose(space));
    gpm_h5_check(H5Gclose(group));
}

void gpm_hdf5_write_rows(hid_t dataset, hsize_t first, hsize_t count, const void *values)
{
    hsize_t shape[2];
    hid_t in_file = gpm_h5_check(H5Dget_space(dataset)), type = gpm_h5_check(H5Dget_type(dataset));
    int dimensions = (int)gpm_h5_check(H5Sget_simple_extent_dims(in_file, shape, NULL));
    shape[0] = count;
    hid_t in_memory = gpm_h5_check(H5Screate_simple(dimensions, shape, NULL));
    gpm_h5_check(
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, (hsize_t[]){first, 0}, NULL, shape, NULL));
    gpm_h5_check(H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, values));
    gpm_h5_check(H5Sclose(in_memory));
    gpm_h5_check(H5Sclose(in_file));
    gpm_h5_check(H5Tclose(type));
}

/* False if the pool is empty. */
static bool write_oldest_chunk(void)
{
    const struct gpm_chunk *chunk = gpm_compress_pool_collect();
    if (chunk)
        gpm_h5_check(H5Dwrite_chunk(chunk->dataset, H5P_DEFAULT, 0, &(hsize_t){chunk->first_row},
                                    chunk->size, chunk->deflated));
    return chunk;
}

/* HDF5 stores only whole chunks, so the last of several is padded with zeros. */
static void submit_column(struct gpm_table_writer *writer, size_t column)
{
    int64_t *values = writer->values[column];
    size_t count = writer->written ? GPM_CHUNK_ROWS : writer->buffered;
    memset(values + writer->buffered, 0, (count - writer->buffered) * sizeof *values);
    if (gpm_compress_pool_is_full())
        write_oldest_chunk();
    writer->values[column] =
        gpm_compress_pool_submit((struct gpm_chunk){.values = values,
                                                    .count = count,
                                                    .dataset = writer->columns[column],
                                                    .first_row = writer->written});
}

static void write_buffered(struct gpm_hdf5_file *file, enum gpm_table table)
{
    struct gpm_table_writer *writer = &file->tables[table];
    hsize_t rows = writer->written + writer->buffered;
    if (!writer->written)
        create_table(file, table);
    for (size_t column = 0; writer->buffered && column < gpm_tables[table].width; column++) {
        hid_t dataset = writer->columns[column];
        if (writer->written)
            gpm_h5_check(H5Dset_extent(dataset, &rows));
        if (rows >= MIN_DEFLATED_ROWS && H5Zfilter_avail(H5Z_FILTER_DEFLATE) > 0)
            submit_column(writer, column);
        else
            gpm_hdf5_write_rows(dataset, writer->written, writer->buffered, writer->values[column]);
    }
    writer->written = rows;
    writer->buffered = 0;
}

void gpm_hdf5_append_rows(struct gpm_hdf5_file *file, enum gpm_table table, const void *rows,
                          size_t count)
{
    struct gpm_table_writer *writer = &file->tables[table];
    size_t width = gpm_tables[table].width;
    for (const int64_t *next = rows; count;) {
        size_t part = GPM_MIN(count, GPM_CHUNK_ROWS - writer->buffered);
        for (size_t column = 0; column < width; column++) {
            if (!writer->values[column])
                writer->values[column] = gpm_or_fail(malloc(GPM_CHUNK_ROWS * sizeof *next));
            int64_t *values = writer->values[column] + writer->buffered;
            for (size_t row = 0; row < part; row++)
                values[row] = next[row * width + column];
        }
        next += part * width;
        count -= part;
        writer->buffered += part;
        if (writer->buffered == GPM_CHUNK_ROWS)
            write_buffered(file, table);
    }
}

void gpm_hdf5_append(struct gpm_hdf5_file *file, enum gpm_table table, const void *row)
{
    gpm_hdf5_append_rows(file, table, row, 1);
}

void gpm_hdf5_write_strings(struct gpm_hdf5_file *file, const struct gpm_array *strings)
{
    hid_t type = text_type(),
          space = gpm_h5_check(H5Screate_simple(1, &(hsize_t){strings->count}, NULL));
    hid_t dataset = gpm_h5_check(
        H5Dcreate2(file->id, "strings", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    if (strings->count)
        gpm_h5_check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, strings->items));
    set_text_attribute(dataset, "description", "each distinct text, in the application's bytes");
    gpm_h5_check(H5Dclose(dataset));
    gpm_h5_check(H5Sclose(space));
}

static bool is_deflated(const struct gpm_table_writer *writer)
{
    return writer->written + writer->buffered >= MIN_DEFLATED_ROWS;
}

static void close_table(struct gpm_hdf5_file *file, enum gpm_table table)
{
    while (is_deflated(&file->tables[table]) && write_oldest_chunk())
        continue;
    for (size_t column = 0; column < gpm_tables[table].width; column++) {
        gpm_h5_check(H5Dclose(file->tables[table].columns[column]));
        free(file->tables[table].values[column]);
    }
}

/* HDF5 slows down with each open dataset, so only tables that are being compressed stay open. */
void gpm_hdf5_finish_tables(struct gpm_hdf5_file *file)
{
    for (enum gpm_table table = 0; table < GPM_TABLE_COUNT; table++) {
        if (table == GPM_TABLE_digest)
            continue;
        write_buffered(file, table);
        if (!is_deflated(&file->tables[table]))
            close_table(file, table);
    }
    for (enum gpm_table table = 0; table < GPM_TABLE_COUNT; table++)
        if (table != GPM_TABLE_digest && is_deflated(&file->tables[table]))
            close_table(file, table);
}

void gpm_hdf5_finish_digest(struct gpm_hdf5_file *file)
{
    write_buffered(file, GPM_TABLE_digest);
    close_table(file, GPM_TABLE_digest);
}

void gpm_hdf5_add_to_column(struct gpm_hdf5_file *file, enum gpm_table table, const char *column,
                            int64_t amount)
{
    hid_t group = gpm_h5_check(H5Gopen2(file->id, gpm_tables[table].name, H5P_DEFAULT));
    hid_t dataset = gpm_h5_check(H5Dopen2(group, column, H5P_DEFAULT));
    const hsize_t rows = file->tables[table].written;
    int64_t *values = gpm_or_fail(calloc(rows + 1, sizeof *values));
    gpm_h5_check(H5Dread(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    for (hsize_t row = 0; row < rows; row++)
        values[row] += values[row] == GPM_UNKNOWN ? 0 : amount;
    gpm_h5_check(H5Dwrite(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    free(values);
    gpm_h5_check(H5Dclose(dataset));
    gpm_h5_check(H5Gclose(group));
}

void gpm_hdf5_close(struct gpm_hdf5_file *file)
{
    gpm_h5_check(H5Fflush(file->id, H5F_SCOPE_LOCAL));
    gpm_h5_check(H5Fclose(file->id));
}
