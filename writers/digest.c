#include "writers/digest.h"

#include "src/base/hash_map.h"
#include "writers/fatal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME_BYTES = 200 };

/* Each name has a space on either side. */
static const char *const copied_columns[GPM_TABLE_COUNT] = {
    [GPM_TABLE_metadata] = " key value ",
    [GPM_TABLE_job_figures] = " figure value ",
    [GPM_TABLE_ranks] = (" host pid wall_ns mpi_ns gpu_ns gpu_untimed_ns gpu_exposed_ns"
                         " gpu_communication_ns rss_peak_bytes gpu cpus host_cpus "),
    [GPM_TABLE_devices] = " gpu ",
    [GPM_TABLE_nodes] = " parent kind role label detached ",
    [GPM_TABLE_summary] = " node ranks count mean_ns ",
    [GPM_TABLE_sites] = " module build_id ",
    [GPM_TABLE_functions] = " name ",
    [GPM_TABLE_function_summary] = " function ranks mean_ns "};

struct digest {
    FILE *header;
    struct gpm_array values; /* of int64_t */
    struct gpm_array texts;  /* of char */
    int64_t text_count;
    struct gpm_map text_numbers; /* + 1, by the index in /strings + 1 and the greatest length */
    const struct gpm_name_tables *names;
};

static int64_t copy_text(struct digest *digest, int64_t index, size_t max_bytes)
{
    if (index < 0)
        return GPM_UNKNOWN;
    int64_t *number =
        gpm_or_fail(gpm_map_put(&digest->text_numbers, (uint64_t)index + 1, max_bytes));
    if (!*number) {
        const char *text = gpm_names_text(digest->names, index);
        const size_t length = strnlen(text, max_bytes);
        memcpy(gpm_or_fail(gpm_array_add(&digest->texts, length + 1)), text, length);
        *number = ++digest->text_count;
    }
    return *number - 1;
}

static void copy_column(struct digest *digest, const struct gpm_hdf5_file *file,
                        enum gpm_table table, const struct gpm_column *column)
{
    const size_t rows = file->tables[table].written;
    const struct gpm_enum_schema *members = &gpm_enums[column->type];
    char path[128];
    snprintf(path, sizeof path, "%s/%s", gpm_tables[table].name, column->name);
    fprintf(digest->header, "\n%s %zu", path, rows);
    for (size_t i = 0; i < members->count; i++)
        fprintf(digest->header, " %s", members->names[i]);
    if (!rows)
        return;

    int64_t *values = gpm_or_fail(gpm_array_add(&digest->values, rows));
    hid_t dataset = gpm_h5_check(H5Dopen2(file->id, path, H5P_DEFAULT));
    hid_t type = gpm_h5_check(H5Dget_type(dataset));
    gpm_h5_check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    gpm_h5_check(H5Tclose(type));
    gpm_h5_check(H5Dclose(dataset));
    if (column->type != GPM_TYPE_TEXT && column->type != GPM_TYPE_INLINE_TEXT)
        return;
    const bool is_name = table == GPM_TABLE_nodes || table == GPM_TABLE_functions;
    for (size_t row = 0; row < rows; row++)
        values[row] = copy_text(digest, values[row], is_name ? MAX_NAME_BYTES : INT32_MAX);
}

static bool is_copied(enum gpm_table table, const char *column)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", column);
    return copied_columns[table] && strstr(copied_columns[table], word);
}

/* With at least one zero byte after them. */
static void append_bytes(struct gpm_hdf5_file *file, const void *bytes, size_t size)
{
    const size_t count = size / sizeof(int64_t) + 1;
    int64_t *words = gpm_or_fail(calloc(count, sizeof *words));
    if (size)
        memcpy(words, bytes, size);
    gpm_hdf5_append_rows(file, GPM_TABLE_digest, words, count);
    free(words);
}

void gpm_digest_write(const struct gpm_name_tables *names, struct gpm_hdf5_file *file)
{
    char *header = NULL;
    size_t header_size = 0;
    struct digest digest = {.header = gpm_or_fail(open_memstream(&header, &header_size)),
                            .values = GPM_ARRAY_OF(int64_t),
                            .texts = GPM_ARRAY_OF(char),
                            .text_numbers = GPM_MAP_OF(int64_t),
                            .names = names};
    fprintf(digest.header, "%d %d", GPM_FORMAT_VERSION, names->run.complete ? 1 : 0);
    for (enum gpm_table table = 0; table < GPM_TABLE_COUNT; table++)
        for (size_t i = 0; i < gpm_tables[table].width; i++)
            if (is_copied(table, gpm_tables[table].columns[i].name))
                copy_column(&digest, file, table, &gpm_tables[table].columns[i]);
    if (fclose(digest.header) != 0)
        gpm_or_fail(NULL);

    append_bytes(file, header, header_size);
    gpm_hdf5_append_rows(file, GPM_TABLE_digest, digest.values.items, digest.values.count);
    append_bytes(file, digest.texts.items, digest.texts.count);
    gpm_hdf5_finish_digest(file);
    free(header);
    gpm_array_clear(&digest.values);
    gpm_array_clear(&digest.texts);
    gpm_map_clear(&digest.text_numbers);
}
