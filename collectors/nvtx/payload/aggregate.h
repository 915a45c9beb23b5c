/* Adds payload fields to /payload_numbers, /payload_texts and the timeline. Each thread has rows of
 * its own, so there is no lock. A field past the row limit is counted as dropped. */
#ifndef GPM_NVTX_PAYLOAD_AGGREGATE_H
#define GPM_NVTX_PAYLOAD_AGGREGATE_H

#include "collectors/nvtx/payload/decoder.h"
#include "collectors/nvtx/thread_state.h"

/* Past this many values of one field of one node, a thread counts the rest in one row. */
enum { GPM_NVTX_MAX_TEXT_VALUES = 256 };

struct gpm_nvtx_field_row gpm_nvtx_add_field(struct gpm_thread *thread, const struct gpm_node *node,
                                             const struct gpm_payload_field *field);

static inline void gpm_nvtx_add_number(struct gpm_payload_numbers_row *row, double number)
{
    row->count++;
    row->sum = gpm_real_bits(gpm_real_value(row->sum) + number);
    if (number < gpm_real_value(row->min))
        row->min = gpm_real_bits(number);
    if (number > gpm_real_value(row->max))
        row->max = gpm_real_bits(number);
}

#endif
