/* The row structs and column descriptions that follow from tables.h and enums.h. Every value in a
 * row is an int64_t. Nothing here has state, so any thread may use it. */
#ifndef GPM_FORMAT_SCHEMA_H
#define GPM_FORMAT_SCHEMA_H

#include "src/format/enums.h"
#include "src/format/tables.h"

enum { GPM_FORMAT_VERSION = 1, GPM_UNKNOWN = -1, GPM_MAX_COLUMNS = 32 };

/* The key in /metadata of a run in which measuring was paused. */
#define GPM_METADATA_MEMORY_POOL "memory.pool"
#define GPM_METADATA_PAUSED "paused"
/* The key of each module whose file changed before its names could be read. */
#define GPM_METADATA_CHANGED_MODULE "sites.changed_module"

enum gpm_table_flag {
    GPM_BY_RANK = 1 << 0,   /* the first column is the rank, which the merge fills in */
    GPM_FROM_ROWS = 1 << 1, /* the merge takes the rows that collectors add with gpm_row_new */
    GPM_BINNED = 1 << 2,    /* the same for gpm_binned_rows_add; the last key is the time bin */
    GPM_SPARSE = 1 << 3,    /* a row whose sums are all 0 is left out */
    GPM_HELD = 1 << 4,      /* shared by all ranks; the writer holds it in memory until the end */
};

#define GPM_ENUM_TYPE(type, members) GPM_TYPE_##type,

/* In a journal, a text or node is an offset, with 0 for none. In the file it is a row number of
 * /strings or /nodes, with -1 for none. */
enum gpm_column_type {
    GPM_TYPE_NUMBER,
    GPM_TYPE_REAL,  /* the bits of a double; never unknown */
    GPM_TYPE_TICKS, /* clock ticks in a journal, nanoseconds in the file */
    GPM_TYPE_TEXT,
    /* A text that differs from rank to rank, such as a GPU's UUID. It bypasses the dictionary that
     * the ranks agree on: see GPM_BLOCK_INLINE_TEXT. A table has at most one. */
    GPM_TYPE_INLINE_TEXT,
    GPM_TYPE_NODE,
    GPM_TYPE_FRAME, /* in a journal, the number of a struct gpm_frame_entry */
    GPM_TYPE_FUNCTION,
    GPM_TYPE_SITE,
    GPM_ENUMS(GPM_ENUM_TYPE) /* GPM_TYPE_KIND, GPM_TYPE_ROLE and so on */
    GPM_TYPE_COUNT
};

/* How a column's values combine when two rows have equal keys. */
enum gpm_combine {
    GPM_COMBINE_KEY, /* part of the key; these columns come first */
    GPM_COMBINE_SUM,
    GPM_COMBINE_WEIGHT, /* a sum, by which the merge divides the table's means */
    GPM_COMBINE_MEAN,   /* a sum in the journal, and a mean in the file */
    GPM_COMBINE_MIN,
    GPM_COMBINE_MAX,
    GPM_COMBINE_ANY /* the first row's value stays */
};

/* clang-format off */
/* GPM_TABLE_nodes and struct gpm_nodes_row, and so on. */
#define GPM_TABLE_CONSTANT(table, ...) GPM_TABLE_##table,
enum gpm_table { GPM_TABLES(GPM_TABLE_CONSTANT) GPM_TABLE_COUNT };
#define GPM_FIELD(name, ...) int64_t name;
#define GPM_ROW_STRUCT(table, ...) struct gpm_##table##_row { GPM_COLUMNS_##table(GPM_FIELD) };
GPM_TABLES(GPM_ROW_STRUCT)

/* A row for a journal, such as GPM_ROW(ranks, .pid = getpid()). A number that is not given is
 * unknown, and a text or node is none. Keys, sums, weights, reals and ticks start at 0. */
#define GPM_ROW(table, ...) \
    ((struct gpm_##table##_row){GPM_COLUMNS_##table(GPM_JOURNAL_DEFAULT) __VA_ARGS__})
/* The same in the file's terms, for the merge and the writer: there, none is -1 too. */
#define GPM_FILE_ROW(table, ...) \
    ((struct gpm_##table##_row){GPM_COLUMNS_##table(GPM_FILE_DEFAULT) __VA_ARGS__})

#define GPM_IS_MEASUREMENT(type, combine) \
    (GPM_TYPE_##type == GPM_TYPE_NUMBER && GPM_COMBINE_##combine > GPM_COMBINE_WEIGHT)
#define GPM_IS_REFERENCE(type) \
    (GPM_TYPE_##type >= GPM_TYPE_TEXT && GPM_TYPE_##type <= GPM_TYPE_SITE)
#define GPM_JOURNAL_DEFAULT(name, type, combine, ...) \
    .name = GPM_IS_MEASUREMENT(type, combine) ? GPM_UNKNOWN : 0,
#define GPM_FILE_DEFAULT(name, type, combine, ...) \
    .name = GPM_IS_MEASUREMENT(type, combine) || GPM_IS_REFERENCE(type) ? GPM_UNKNOWN : 0,
/* clang-format on */

struct gpm_column {
    const char *name, *unit, *description;
    enum gpm_column_type type;
    enum gpm_combine combine;
    unsigned needs; /* the feature without which the column is unknown, or 0 */
};

struct gpm_table_schema {
    const char *name, *row_meaning;
    unsigned flags;
    const struct gpm_column *columns;
    size_t width;
};

struct gpm_enum_schema {
    const char *const *names;
    size_t count; /* 0 for a type that is no enum */
};

extern const struct gpm_table_schema gpm_tables[GPM_TABLE_COUNT];
extern const struct gpm_enum_schema gpm_enums[GPM_TYPE_COUNT];

union gpm_real {
    int64_t bits;
    double value;
};

static inline double gpm_real_value(int64_t bits)
{
    return (union gpm_real){.bits = bits}.value;
}

static inline int64_t gpm_real_bits(double value)
{
    return (union gpm_real){.value = value}.bits;
}

/* The number of key columns, which come first. */
size_t gpm_schema_key_width(enum gpm_table table);
/* Orders two rows by key, for qsort_r. `key_width` points to a size_t. */
int gpm_schema_compare_keys(const void *a, const void *b, void *key_width);
/* The table's column of type INLINE_TEXT; 0 if it has none. */
size_t gpm_inline_text_column(enum gpm_table table);
/* Combines two rows with equal keys. A sum or least value is unknown if a part of it is. */
void gpm_schema_combine(enum gpm_table table, int64_t *into, const int64_t *row);

#endif
