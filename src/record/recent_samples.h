/* Passes stack samples, with their times, from the sampler to the accounting of GPU idleness, which
 * learns only later whether the GPU was idle then. Any thread may call these; they take a lock.
 *
 * If the samples are not taken, neighbours are merged, so that the store stays bounded and still
 * stands for all the time. */
#ifndef GPM_RECORD_RECENT_SAMPLES_H
#define GPM_RECORD_RECENT_SAMPLES_H

#include "src/format/journal_layout.h"

struct gpm_recent_sample {
    uint64_t ticks;
    int64_t time_ns; /* what it stands for */
    gpm_ref root;    /* of its thread's call tree */
    struct gpm_sample_key key;
};

/* Samples are kept only from this call on. */
void gpm_recent_samples_start(void);
void gpm_recent_samples_add(const struct gpm_recent_sample *sample);
/* Gives the samples from before that moment to `take`, and forgets them. */
void gpm_recent_samples_take(uint64_t before_ticks,
                             void (*take)(const struct gpm_recent_sample *sample));

#endif
