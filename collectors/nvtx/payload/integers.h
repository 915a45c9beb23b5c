/* The short way for a payload that is a few plain integers, as NCCL's are. The decoder costs ten
 * times as much, and turns an id of 64 bits into text. `thread` must be the calling thread's state.
 */
#ifndef GPM_NVTX_PAYLOAD_INTEGERS_H
#define GPM_NVTX_PAYLOAD_INTEGERS_H

#include "collectors/nvtx/payload/schemas.h"
#include "src/record/library_ranges.h"

/* Reads the leading integers of a struct into the range's fields. */
void gpm_payload_read_integers(const struct gpm_payload_type *type,
                               const struct gpm_nvtx_payload *payload,
                               struct gpm_library_range *range);

/* Adds those to /payload_numbers and /payload_texts, for the range's node. False, with nothing
 * done, if the payload needs the decoder. */
bool gpm_payload_add_integers(struct gpm_thread *thread, const struct gpm_payload_type *type,
                              const struct gpm_library_range *range);

#endif
