#include "src/record/copies.h"

#include "src/base/clock.h"
#include "src/journal/binned_rows.h"
#include "src/journal/journal.h"
#include "src/journal/shared_rows.h"

struct gpm_copies_row *gpm_copies_row(gpm_ref node, struct gpm_allocation_id from,
                                      struct gpm_allocation_id to)
{
    struct gpm_copies_row row =
        GPM_ROW(copies, .node = node, .from_space = from.space, .from_label = from.label,
                .from_origin = from.origin, .to_space = to.space, .to_label = to.label,
                .to_origin = to.origin);
    return gpm_row_shared(GPM_TABLE_copies, &row);
}

void gpm_copies_add_bytes(struct gpm_copies_row *row, uint64_t bytes, uint64_t ticks)
{
    GPM_ADD(row->bytes, (int64_t)bytes);
    gpm_rank_bins_add_copied(ticks, (int64_t)bytes);
}

void gpm_copy_begin(struct gpm_thread *thread, struct gpm_copies_row *row)
{
    if (!row)
        return;
    GPM_ADD(row->count, 1);
    thread->copy = row;
    thread->copy_start = gpm_clock_ticks();
}

void gpm_copy_end(struct gpm_thread *thread, uint64_t bytes, bool is_upper_bound)
{
    struct gpm_copies_row *row = thread->copy;
    if (!row)
        return;
    const uint64_t now = gpm_clock_ticks();
    if (thread->copy_start && now > thread->copy_start)
        GPM_ADD(row->total_ns, gpm_ticks_to_ns(now - thread->copy_start));
    if (is_upper_bound)
        GPM_ADD(row->bounded, 1);
    gpm_copies_add_bytes(row, bytes, now);
    thread->copy = NULL;
}

struct gpm_copies_row *gpm_copy_claim(struct gpm_thread *thread)
{
    thread->copy_start = 0;
    return thread->copy;
}
