/* A row of the schema for each bin of time. Any thread may call these; they take a lock. */
#ifndef GPM_JOURNAL_BINNED_ROWS_H
#define GPM_JOURNAL_BINNED_ROWS_H

#include "src/format/journal_layout.h"

/* Combines `values`, a row of the table, into the bin that holds the moment `ticks`. The table's
 * last key is the bin. The caller keeps one *binned, starting as 0, for each value of the other
 * keys. */
void gpm_binned_rows_add(gpm_ref *binned, enum gpm_table table, uint64_t ticks, const void *values);

/* The same for the process's /rank_bins. */
void gpm_rank_bins_add(uint64_t ticks, struct gpm_rank_bins_row row);
/* The same for copied_bytes alone, and fast enough for every copy. */
void gpm_rank_bins_add_copied(uint64_t ticks, int64_t bytes);

/* The same for a row of sums that built up evenly over the last `span_ns`. */
void gpm_rank_bins_spread(int64_t span_ns, struct gpm_rank_bins_row row);

#endif
