/* Makes /frames and /functions from the frames that the ranks send: it finds their names and lines,
 * adds the functions that were inlined, and unites those that are then equal. For the main thread
 * only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_SAMPLES_FRAMES_H
#define GPM_WRITERS_SAMPLES_FRAMES_H

#include "src/base/hash_map.h"
#include "writers/name_tables.h"

struct gpm_frames {
    struct gpm_name_tables *names;
    struct gpm_array sent;      /* the present rank's frames, by their number */
    struct gpm_array positions; /* of the instructions that have been resolved */
    struct gpm_map instructions, functions, frames;
};

void gpm_frames_init(struct gpm_frames *frames, struct gpm_name_tables *names);
void gpm_frames_receive(struct gpm_frames *frames, const struct gpm_sent_frame *frame);
/* The row of /frames for a number of the present rank. It and those above it must have come. */
int64_t gpm_frames_row(struct gpm_frames *frames, int64_t number);

static inline const struct gpm_frames_row *gpm_names_frame(const struct gpm_name_tables *names,
                                                           int64_t frame)
{
    return gpm_array_at(&names->held[GPM_TABLE_frames], (size_t)frame);
}

static inline const struct gpm_functions_row *
gpm_names_function(const struct gpm_name_tables *names, int64_t function)
{
    return gpm_array_at(&names->held[GPM_TABLE_functions], (size_t)function);
}

/* False for a function that goes by its file and offset. */
bool gpm_function_has_symbol(const struct gpm_name_tables *names, int64_t function);

#endif
