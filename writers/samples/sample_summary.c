#include "writers/samples/sample_summary.h"

#include "writers/fatal.h"

#include <stdlib.h>

/* The time is a double, since a week on 100,000 ranks has too many nanoseconds for an integer. */
struct sum {
    struct gpm_sample_summary_row row;
    double time_ns;
};

void gpm_sample_summary_init(struct gpm_sample_summary *summary)
{
    *summary = (struct gpm_sample_summary){.sums = GPM_MAP_OF(struct sum)};
}

void gpm_sample_summary_add(struct gpm_sample_summary *summary, const struct gpm_samples_row *row)
{
    if (row->frame < 0 || row->time_ns <= 0)
        return;
    const uint64_t state = (uint64_t)row->activity << 2 | (uint64_t)(row->is_blocked > 0) << 1 |
                           (row->is_main_thread > 0);
    struct sum *sum = gpm_or_fail(gpm_map_put(&summary->sums, (uint64_t)row->frame + 1,
                                              (uint64_t)(row->node + 1) << 16 | state));
    sum->row = GPM_FILE_ROW(sample_summary, .is_main_thread = row->is_main_thread,
                            .node = row->node, .frame = row->frame, .activity = row->activity,
                            .is_blocked = row->is_blocked, .count = sum->row.count + row->count);
    sum->time_ns += (double)row->time_ns;
}

static void write_samples(const struct gpm_map *sums, struct gpm_hdf5_file *file)
{
    struct gpm_array rows = GPM_ARRAY_OF(struct gpm_sample_summary_row);
    const struct sum *sum;
    for (size_t cursor = 0; (sum = gpm_map_next(sums, &cursor));) {
        struct gpm_sample_summary_row *row = gpm_or_fail(gpm_array_add(&rows, 1));
        *row = sum->row;
        row->time_ns = gpm_real_bits(sum->time_ns);
    }
    size_t key_width = gpm_schema_key_width(GPM_TABLE_sample_summary);
    if (rows.count)
        qsort_r(rows.items, rows.count, rows.item_size, gpm_schema_compare_keys, &key_width);
    gpm_hdf5_append_rows(file, GPM_TABLE_sample_summary, rows.items, rows.count);
    gpm_array_clear(&rows);
}

static int by_function(const void *a, const void *b)
{
    const struct gpm_rank_stats *x = a, *y = b;
    return (x->key.function > y->key.function) - (x->key.function < y->key.function);
}

void gpm_sample_summary_write(const struct gpm_sample_summary *summary,
                              struct gpm_stats_table *work, struct gpm_hdf5_file *file)
{
    write_samples(&summary->sums, file);
    gpm_array_sort(&work->entries, by_function);
    for (size_t i = 0; i < work->entries.count; i++) {
        const struct gpm_rank_stats *times = gpm_array_at(&work->entries, i);
        gpm_hdf5_append(file, GPM_TABLE_function_summary,
                        &GPM_FILE_ROW(function_summary, .function = times->key.function,
                                      .ranks = times->ranks, .mean_ns = gpm_rank_stats_mean(times),
                                      .max_ns = times->max, .max_rank = times->max_rank));
    }
}
