#include "src/format/launch_estimate.h"

#include "src/base/compiler.h"

enum { MIN_TIMED_FOR_ERROR = 3 };

static void add_to_spread(struct gpm_launch_sample *sample, double ns)
{
    sample->timed++;
    sample->sum += ns;
    sample->squares += ns * ns;
}

void gpm_launch_sample_add_recorded(struct gpm_launch_sample *sample, double ns)
{
    add_to_spread(sample, ns);
    if (!sample->stretches)
        sample->last_ns = sample->sum / (double)sample->timed;
}

void gpm_launch_sample_add(struct gpm_launch_sample *sample, struct gpm_launch_stretch stretch,
                           double ns, double bias_ns)
{
    if (!sample->timed)
        sample->last_ns = ns;
    add_to_spread(sample, ns);
    sample->measured_ns += GPM_MAX(ns, 0);
    sample->last_bias_ns = bias_ns;
    if (!stretch.size)
        return;
    double size = (double)stretch.size, step = ns - sample->last_ns;
    sample->stretches++;
    sample->weight += size * (size - 1);
    sample->steps += size * (size - 1) * step * step / 2;
    if (stretch.first <
        sample->last_first) { /* on another stream, a later stretch has ended first */
        sample->covered_ns += size * step;
        return;
    }
    /* Below 0 if the stretch before ended early, after its timed launch. */
    double between = (double)(stretch.first - sample->covered);
    sample->covered_ns += between * sample->last_ns + size * ns;
    sample->covered_bias_ns += (between + size) * bias_ns;
    sample->covered = stretch.first + stretch.size;
    sample->last_first = stretch.first;
    sample->last_ns = ns;
}

/* The greatest of three figures. The steps between neighbouring stretches do not mistake drift for
 * noise. The spread of all timed launches, most of which have records, knows of long launches too
 * rare to be in the sample. And waits tell of launches that nothing has timed. */
static double variance_of(const struct gpm_launch_sample *sample, int64_t launches)
{
    double timed = (double)sample->timed;
    double spread = (sample->squares - sample->sum * sample->sum / timed) / (timed - 1);
    double uncovered = (double)GPM_MAX(launches - sample->covered, 0);
    double variance = GPM_MAX(sample->steps, sample->weight * spread);
    variance += uncovered * uncovered * GPM_MAX(spread, 0);
    return GPM_MAX(variance, sample->unexpected_ns * sample->unexpected_ns / 4);
}

struct gpm_estimate gpm_launch_sample_estimate(const struct gpm_launch_sample *sample)
{
    const int64_t launches = GPM_LOAD(sample->launches); /* its thread goes on counting */
    if (!launches)
        return (struct gpm_estimate){0};
    if (sample->timed <= 0)
        return (struct gpm_estimate){.ns = -1, .variance = -1};
    double rest = (double)(launches - sample->covered);
    bool has_error = sample->timed >= MIN_TIMED_FOR_ERROR;
    bool is_complete = !rest && sample->stretches == launches;
    return (struct gpm_estimate){
        .ns = GPM_MAX(sample->covered_ns + rest * sample->last_ns, sample->measured_ns),
        .variance = is_complete ? 0
                    : has_error ? variance_of(sample, launches)
                                : -1,
        .bias_ns = sample->covered_bias_ns + rest * sample->last_bias_ns};
}
