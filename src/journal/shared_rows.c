#include "src/journal/shared_rows.h"

#include "src/base/hash_map.h"
#include "src/format/limits.h"
#include "src/journal/collector_status.h"
#include "src/journal/labels.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* By the hash of the row's key, and table + GPM_TABLE_COUNT * the number of collisions. */
static struct gpm_map rows_by_key = GPM_MAP_OF(int64_t *);
static size_t row_counts[GPM_TABLE_COUNT];

static int64_t *find_or_add(enum gpm_table table, const void *values, size_t max_rows)
{
    size_t key_bytes = gpm_schema_key_width(table) * sizeof(int64_t);
    uint64_t hash = gpm_hash(values, key_bytes), probe = table;
    pthread_mutex_lock(&lock);
    int64_t **entry;
    while ((entry = gpm_map_find(&rows_by_key, hash, probe)) &&
           memcmp(*entry, values, key_bytes) != 0)
        probe += GPM_TABLE_COUNT;
    int64_t *row = entry ? *entry : NULL;
    if (!row && row_counts[table] < max_rows) {
        row = gpm_row_new(table, values);
        entry = row ? gpm_map_put(&rows_by_key, hash, probe) : NULL;
        if (entry)
            *entry = row;
        row_counts[table]++;
    }
    pthread_mutex_unlock(&lock);
    return row;
}

static int64_t *overflow_row(enum gpm_table table, const void *values)
{
    const struct gpm_table_schema *schema = &gpm_tables[table];
    int64_t row[GPM_MAX_COLUMNS];
    memcpy(row, values, schema->width * sizeof *row);
    for (size_t i = 0; i < gpm_schema_key_width(table); i++) {
        enum gpm_column_type type = schema->columns[i].type;
        if (type == GPM_TYPE_TEXT || type == GPM_TYPE_INLINE_TEXT)
            row[i] = gpm_text(GPM_OVERFLOW_LABEL);
        else if (type == GPM_TYPE_NODE || type == GPM_TYPE_SITE)
            row[i] = 0;
        else if (type == GPM_TYPE_NUMBER)
            row[i] = GPM_UNKNOWN;
        else if (type == GPM_TYPE_ATTRIBUTION)
            row[i] = GPM_UNATTRIBUTED;
    }
    return find_or_add(table, row, SIZE_MAX);
}

void *gpm_row_shared(enum gpm_table table, const void *values)
{
    int64_t *row = find_or_add(table, values, GPM_MAX_ROWS_PER_TABLE);
    if (row)
        return row;
    gpm_status_drop(&gpm_recorder_status, 1, "too many rows in a table; the rest share one");
    return overflow_row(table, values);
}

void gpm_metadata(const char *key, const char *value)
{
    struct gpm_metadata_row initial =
        GPM_ROW(metadata, .key = gpm_label(key), .value = gpm_label(value));
    struct gpm_metadata_row *row = gpm_row_shared(GPM_TABLE_metadata, &initial);
    if (row)
        GPM_STORE(row->value, initial.value);
}
