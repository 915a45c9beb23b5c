/* From the timed launches of one kind of GPU work to an estimate for all of them.
 *
 * Launches are cut into stretches, and one launch of each stretch is timed, at random. It stands
 * for its whole stretch. Launches whose stretch has no timed one are taken to be like the last that
 * was. */
#ifndef GPM_FORMAT_LAUNCH_ESTIMATE_H
#define GPM_FORMAT_LAUNCH_ESTIMATE_H

#include "src/format/journal_layout.h"

/* Consecutive launches, numbered as gpm_launch_sample.launches counts them. */
struct gpm_launch_stretch {
    int64_t first, size;
};

/* For a launch that has an activity record, and so is not part of the sample. */
void gpm_launch_sample_add_recorded(struct gpm_launch_sample *sample, double ns);
/* For a launch that events have timed, with a systematic error of about `bias_ns`. A stretch of
 * size 0 is for a launch that was not chosen at random. */
void gpm_launch_sample_add(struct gpm_launch_sample *sample, struct gpm_launch_stretch stretch,
                           double ns, double bias_ns);

struct gpm_estimate {
    double ns;       /* of all the sample's launches, timed or not; below 0 if unknown */
    double variance; /* from sampling; below 0 if unknown */
    double bias_ns;
};

struct gpm_estimate gpm_launch_sample_estimate(const struct gpm_launch_sample *sample);

#endif
