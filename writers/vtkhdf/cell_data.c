/* The top kernels and regions are known only once all rows have gone by, so their values are read
 * back from the tables. That is done in chunks: only uvm_bytes and estimates are held for all
 * ranks at once. */
#include "writers/vtkhdf/cell_data.h"

#include "writers/fatal.h"
#include "writers/hdf5/table_reader.h"
#include "writers/vtkhdf/array.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TOP_FIELDS = 5, NAME_BYTES = 60 };

#define SECONDS_PER_NS 1e-9

/* A value for every rank. NaN stands for unknown, which ParaView gives a colour of its own. */
struct field {
    char name[NAME_BYTES + 64];
    enum gpm_metric metric; /* with `key`, a top entry of the totals; else GPM_METRIC_COUNT */
    int64_t key;
    hid_t dataset;    /* 0 until a rank has a value, so a field with none is left out */
    size_t first;     /* the rank of values[0] */
    double *values;   /* the current chunk */
    float *untimed_s; /* by rank: estimates that are added to the values; NULL for none */
    /* A field of margins holds half of the 95% interval of another's estimates. */
    bool is_margin;
    size_t of_field, rank;
    struct gpm_estimate_error error; /* on that rank, so far */
};

/* The fixed fields, which come before those of the top entries. */
enum { RANK, HOST, WALL, MPI, OUTSIDE_MPI, GPU, RSS, NCCL, EXPOSED_NCCL, UVM, FIXED_FIELDS };

struct cell_data {
    const struct gpm_name_tables *names;
    const struct gpm_position *by_host;
    size_t ranks;
    hid_t file, group;
    struct gpm_array fields;
    double *uvm_bytes; /* by rank */
};

static void fill_with_nan(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

static struct field *add_field(struct cell_data *cells, const char *name)
{
    struct field *field = gpm_or_fail(gpm_array_add(&cells->fields, 1));
    size_t count = GPM_MIN(cells->ranks, (size_t)GPM_CHUNK_ROWS);
    snprintf(field->name, sizeof field->name, "%s", name);
    field->metric = GPM_METRIC_COUNT;
    field->values = gpm_or_fail(calloc(count, sizeof *field->values));
    fill_with_nan(field->values, count);
    return field;
}

/* Writes those chunks of the field that lie wholly before `rank`. */
static void write_chunks_before(struct cell_data *cells, struct field *field, size_t rank)
{
    for (size_t count; field->first < rank; field->first += count) {
        count = GPM_MIN(cells->ranks - field->first, (size_t)GPM_CHUNK_ROWS);
        if (rank < field->first + count)
            return;
        if (field->dataset) {
            for (size_t i = 0; field->untimed_s && i < count; i++)
                if (field->untimed_s[field->first + i] > 0)
                    field->values[i] =
                        fmax(field->values[i], 0) + field->untimed_s[field->first + i];
            gpm_hdf5_write_rows(field->dataset, field->first, count, field->values);
            fill_with_nan(field->values, count);
        }
    }
}

/* Ranks must come in order. */
static void add_value(struct cell_data *cells, struct field *field, size_t rank, double amount)
{
    if (isnan(amount))
        return;
    write_chunks_before(cells, field, rank);
    if (!field->dataset)
        field->dataset =
            gpm_vtkhdf_create_array(cells->group, field->name, H5T_NATIVE_DOUBLE, cells->ranks, 0);
    double *value = &field->values[rank - field->first];
    *value = amount + (isnan(*value) ? 0 : *value);
}

static double value_or_nan(int64_t value)
{
    return value < 0 ? NAN : (double)value;
}

/* A field's name is made plain ASCII, since HDF5 gives "/" a meaning and ParaView's Python fails on
 * text that is not UTF-8. The number in the name keeps apart labels that then look alike. */
static void add_top_fields(struct cell_data *cells, struct gpm_totals *totals,
                           enum gpm_metric metric, const char *prefix)
{
    size_t count = TOP_FIELDS;
    const struct gpm_rank_stats *top = gpm_stats_table_top(&totals->metrics[metric], &count);
    for (size_t i = 0; i < count; i++) {
        struct field *field = add_field(cells, "");
        field->metric = metric;
        field->key = top[i].key.text;
        snprintf(field->name, sizeof field->name, "%s %zu %.*s", prefix, i + 1, NAME_BYTES,
                 gpm_names_text(cells->names, field->key));
        for (char *at = field->name; *at; at++)
            if (*at < ' ' || *at > '~' || *at == '/')
                *at = '_';
    }
}

/* One for each field that can hold estimates. */
static void add_margin_fields(struct cell_data *cells)
{
    for (size_t i = 0, count = cells->fields.count; i < count; i++) {
        const struct field *of = gpm_array_at(&cells->fields, i);
        if (i != GPU && i != MPI && of->metric != GPM_GPU_TIME)
            continue;
        char name[sizeof of->name];
        snprintf(name, sizeof name, "margin of %.100s", of->name);
        struct field *field = add_field(cells, name);
        field->is_margin = true;
        field->of_field = i;
    }
}

static void add_to_top_field(struct cell_data *cells, enum gpm_metric metric, int64_t key,
                             size_t rank, double amount)
{
    struct field *fields = cells->fields.items;
    for (struct field *field = fields + FIXED_FIELDS; field < fields + cells->fields.count; field++)
        if (field->metric == metric && field->key == key)
            add_value(cells, field, rank, amount);
}

/* write_fields and write_uvm_bytes name the columns that these visitors get. */
static void visit_rank(void *context, size_t rank, const int64_t *row)
{
    struct cell_data *cells = context;
    int64_t host = row[0];
    double wall = value_or_nan(row[1]) * SECONDS_PER_NS,
           mpi = value_or_nan(row[2]) * SECONDS_PER_NS;
    const double values[] = {
        [RANK] = (double)rank,
        [HOST] = host < 0 ? NAN : (double)cells->by_host[rank].xyz[1],
        [WALL] = wall,
        [MPI] = mpi,
        [OUTSIDE_MPI] = wall - mpi,
        [GPU] = (value_or_nan(row[3]) + fmax((double)row[7], 0)) * SECONDS_PER_NS,
        [RSS] = value_or_nan(row[4]),
        [NCCL] = row[5] > 0 ? (double)row[5] * SECONDS_PER_NS : NAN,
        [EXPOSED_NCCL] = row[5] > 0 ? value_or_nan(row[6]) * SECONDS_PER_NS : NAN};
    for (size_t i = 0; i < GPM_COUNT(values); i++)
        add_value(cells, gpm_array_at(&cells->fields, i), rank, values[i]);
}

static void visit_timing(void *context, size_t rank, const int64_t *row)
{
    struct cell_data *cells = context;
    const struct gpm_nodes_row *node = gpm_names_node(cells->names, row[0]);
    int64_t timed = row[1], total_ns = row[2];
    enum gpm_metric metric = gpm_totals_time_metric(node->kind);
    if (timed > 0 && metric != GPM_METRIC_COUNT && !gpm_names_is_recursive(cells->names, node))
        add_to_top_field(cells, metric, node->label, rank, (double)total_ns * SECONDS_PER_NS);
}

static void visit_estimate(void *context, size_t rank, const int64_t *row)
{
    struct cell_data *cells = context;
    const int64_t untimed_ns = row[1], error_ns = row[2], bias_ns = row[3];
    if (row[0] < 0 || untimed_ns < 0)
        return;
    const struct gpm_nodes_row *node = gpm_names_node(cells->names, row[0]);
    const bool is_on_gpu = gpm_kind_has(node->kind, GPM_ON_GPU);
    struct field *fields = cells->fields.items;
    for (struct field *margin = fields; margin < fields + cells->fields.count; margin++) {
        struct field *field = &fields[margin->of_field];
        const bool is_top = is_on_gpu && field->metric == GPM_GPU_TIME && field->key == node->label;
        if (!margin->is_margin || !(is_top || margin->of_field == (is_on_gpu ? GPU : MPI)))
            continue;
        if (is_top && !field->untimed_s)
            field->untimed_s = gpm_or_fail(calloc(cells->ranks, sizeof *field->untimed_s));
        if (is_top)
            field->untimed_s[rank] += (float)((double)untimed_ns * SECONDS_PER_NS);
        if (margin->rank != rank)
            margin->error = (struct gpm_estimate_error){0};
        margin->rank = rank;
        gpm_error_add(&margin->error, error_ns, bias_ns);
        add_value(cells, margin, rank, 0);
        margin->values[rank - margin->first] = gpm_error_margin_ns(margin->error) * SECONDS_PER_NS;
    }
}

static void visit_memory_peak(void *context, size_t rank, const int64_t *row)
{
    int64_t space = row[0], bytes = row[1];
    add_to_top_field(context, GPM_MEMORY_PEAK, space, rank, (double)bytes);
}

/* A rank without transfers has 0 bytes if they were recorded, and else an unknown number. */
static void visit_collector(void *context, size_t rank, const int64_t *row)
{
    struct cell_data *cells = context;
    int64_t provides = row[0], state = row[1], stopped_ns = row[2];
    if ((state == GPM_ACTIVE || state == GPM_PARTIAL) && stopped_ns < 0 &&
        gpm_names_features(cells->names, provides) & GPM_PROVIDES_UVM_TRANSFERS)
        cells->uvm_bytes[rank] = 0;
}

static void visit_transfer(void *context, size_t rank, const int64_t *bytes)
{
    struct cell_data *cells = context;
    cells->uvm_bytes[rank] += (double)*bytes;
}

static void write_uvm_bytes(struct cell_data *cells)
{
    cells->uvm_bytes = gpm_or_fail(calloc(cells->ranks, sizeof *cells->uvm_bytes));
    fill_with_nan(cells->uvm_bytes, cells->ranks);
    gpm_hdf5_read_table(cells->file, GPM_TABLE_collectors,
                        GPM_COLUMN_NAMES("provides", "state", "stopped_ns"), visit_collector,
                        cells);
    gpm_hdf5_read_table(cells->file, GPM_TABLE_uvm, GPM_COLUMN_NAMES("bytes"), visit_transfer,
                        cells);
    for (size_t rank = 0; rank < cells->ranks; rank++)
        add_value(cells, gpm_array_at(&cells->fields, UVM), rank, cells->uvm_bytes[rank]);
    free(cells->uvm_bytes);
}

static void write_fields(struct cell_data *cells, struct gpm_totals *totals)
{
    static const char *const names[] = {[RANK] = "rank",
                                        [HOST] = "host",
                                        [WALL] = "wall_s",
                                        [MPI] = "mpi_s",
                                        [OUTSIDE_MPI] = "outside_mpi_s",
                                        [GPU] = "gpu_s",
                                        [RSS] = "rss_peak_bytes",
                                        [NCCL] = "nccl_s",
                                        [EXPOSED_NCCL] = "exposed_nccl_s",
                                        [UVM] = "uvm_bytes"};
    for (size_t i = 0; i < GPM_COUNT(names); i++)
        add_field(cells, names[i]);
    if (!totals->gpu_stopped_ns.ranks) /* a field cannot say that it covers part of the run */
        add_top_fields(cells, totals, GPM_GPU_TIME, "gpu_s");
    add_top_fields(cells, totals, GPM_KOKKOS_TIME, "kokkos_s");
    add_top_fields(cells, totals, GPM_REGION_TIME, "region_s");
    add_top_fields(cells, totals, GPM_MEMORY_PEAK, "peak_bytes");
    add_margin_fields(cells);
    gpm_hdf5_read_table(cells->file, GPM_TABLE_estimates,
                        GPM_COLUMN_NAMES("node", "untimed_ns", "error_ns", "bias_ns"),
                        visit_estimate, cells);
    gpm_hdf5_read_table(cells->file, GPM_TABLE_ranks,
                        GPM_COLUMN_NAMES("host", "wall_ns", "mpi_ns", "gpu_ns", "rss_peak_bytes",
                                         "gpu_communication_ns", "gpu_exposed_ns",
                                         "gpu_untimed_ns"),
                        visit_rank, cells);
    write_uvm_bytes(cells);
    gpm_hdf5_read_table(cells->file, GPM_TABLE_timings,
                        GPM_COLUMN_NAMES("node", "timed", "total_ns"), visit_timing, cells);
    gpm_hdf5_read_table(cells->file, GPM_TABLE_memory_peaks, GPM_COLUMN_NAMES("space", "bytes"),
                        visit_memory_peak, cells);
    for (size_t i = 0; i < cells->fields.count; i++) {
        struct field *field = gpm_array_at(&cells->fields, i);
        write_chunks_before(cells, field, cells->ranks);
        if (field->dataset)
            gpm_h5_check(H5Dclose(field->dataset));
        free(field->values);
        free(field->untimed_s);
    }
    gpm_array_clear(&cells->fields);
}

void gpm_vtkhdf_write_cell_data(struct gpm_totals *totals, hid_t file, hid_t grid,
                                const struct gpm_position *by_host)
{
    struct cell_data cells = {
        .names = totals->names,
        .by_host = by_host,
        .ranks = totals->names->run.ranks,
        .file = file,
        .group = gpm_h5_check(H5Gcreate2(grid, "CellData", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)),
        .fields = GPM_ARRAY_OF(struct field)};
    write_fields(&cells, totals);
    gpm_h5_check(H5Gclose(cells.group));
}
