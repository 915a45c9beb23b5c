#include "src/journal/binned_rows.h"

#include "src/base/clock.h"
#include "src/base/float_env.h"
#include "src/journal/collector_status.h"
#include "src/journal/journal.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int64_t *row_at(struct gpm_binned_rows *binned, size_t bin)
{
    return binned->rows + bin * gpm_tables[binned->table].width;
}

static void add_row(enum gpm_table table, int64_t *into, const int64_t *row)
{
    if (into[GPM_BIN_IN_USE])
        gpm_schema_combine(table, into, row);
    else
        memcpy(into + 1, row + 1, (gpm_tables[table].width - 1) * sizeof *row);
    GPM_STORE(into[GPM_BIN_IN_USE], 1);
}

static void double_bin_width(struct gpm_binned_rows *binned)
{
    for (size_t bin = 1; bin < GPM_BINS; bin++) {
        int64_t *row = row_at(binned, bin);
        if (row[GPM_BIN_IN_USE]) {
            row[GPM_BIN_IN_USE] = 0;
            add_row(binned->table, row_at(binned, bin / 2), row);
        }
    }
    binned->shift++;
}

static gpm_ref create(enum gpm_table table, unsigned shift)
{
    struct gpm_binned_rows head = {.table = table, .shift = shift};
    return gpm_journal_append(GPM_RECORD_BINNED_ROWS, &head, sizeof head, NULL,
                              GPM_BINS * gpm_tables[table].width * sizeof(int64_t));
}

void gpm_binned_rows_add(gpm_ref *binned_ref, enum gpm_table table, uint64_t ticks,
                         const void *values)
{
    GPM_PRESERVE_FLOAT_ENV;
    uint64_t now = gpm_clock_ticks();
    int64_t at = gpm_bins_axis_ns(GPM_MIN(ticks, now));
    unsigned shift = gpm_bin_shift(at);
    pthread_mutex_lock(&lock);
    if (!*binned_ref)
        *binned_ref = create(table, shift);
    if (*binned_ref) {
        struct gpm_binned_rows *binned = gpm_journal_at(*binned_ref);
        while (binned->shift < shift)
            double_bin_width(binned);
        add_row(table, row_at(binned, (size_t)at >> binned->shift), values);
    } else {
        gpm_status_drop(&gpm_recorder_status, 1, "the journal is full");
    }
    pthread_mutex_unlock(&lock);
}

static gpm_ref rank_bins;

void gpm_rank_bins_add(uint64_t ticks, struct gpm_rank_bins_row row)
{
    gpm_binned_rows_add(&rank_bins, GPM_TABLE_rank_bins, ticks, &row);
}

/* The row for a moment, if it is in use already; else NULL. The caller holds the lock. */
static struct gpm_rank_bins_row *used_rank_row(uint64_t ticks)
{
    const struct gpm_journal_header *header = gpm_journal_header();
    if (!rank_bins || ticks < header->start_ticks)
        return NULL;
    struct gpm_binned_rows *binned = gpm_journal_at(rank_bins);
    const int64_t ns = GPM_LOAD(header->start_ns) + gpm_ticks_to_ns(ticks - header->start_ticks);
    const size_t bin = (size_t)ns >> binned->shift;
    return bin < GPM_BINS && row_at(binned, bin)[GPM_BIN_IN_USE] ? (void *)row_at(binned, bin)
                                                                 : NULL;
}

void gpm_rank_bins_add_copied(uint64_t ticks, int64_t bytes)
{
    pthread_mutex_lock(&lock);
    struct gpm_rank_bins_row *row = used_rank_row(ticks);
    if (row)
        row->copied_bytes += bytes;
    pthread_mutex_unlock(&lock);
    if (!row)
        gpm_rank_bins_add(ticks, GPM_ROW(rank_bins, .copied_bytes = bytes));
}

/* Moves the share part / whole of each sum of `rest` to the row that is returned. */
static struct gpm_rank_bins_row take_share(struct gpm_rank_bins_row *rest, int64_t part,
                                           int64_t whole)
{
    const struct gpm_table_schema *schema = &gpm_tables[GPM_TABLE_rank_bins];
    struct gpm_rank_bins_row share = *rest;
    int64_t *from = (int64_t *)rest, *to = (int64_t *)&share;
    for (size_t i = 0; i < schema->width; i++)
        if (schema->columns[i].combine == GPM_COMBINE_SUM)
            from[i] -= to[i] = (int64_t)((__int128)from[i] * part / whole);
    return share;
}

void gpm_rank_bins_spread(int64_t span_ns, struct gpm_rank_bins_row row)
{
    const uint64_t now = gpm_clock_ticks();
    const double ns_per_tick = gpm_tick_ns(gpm_journal_header());
    const int64_t end = gpm_bins_axis_ns(now), width = INT64_C(1) << gpm_bin_shift(end);
    int64_t from = GPM_MAX(end - span_ns, gpm_bins_axis_ns(0));
    for (int64_t to; (to = (from / width + 1) * width) < end; from = to) {
        const int64_t middle_age_ns = end - (from + to) / 2;
        gpm_rank_bins_add(now - (uint64_t)((double)middle_age_ns / ns_per_tick),
                          take_share(&row, to - from, end - from));
    }
    gpm_rank_bins_add(now, row);
}
