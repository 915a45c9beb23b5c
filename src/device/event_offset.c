#include "src/device/event_offset.h"

#include "src/base/square_root.h"

/* The most by which the GPU's clock may run faster than the host's. An H200's did by 2e-6. */
static const double max_drift = 5e-5;
/* By idleness: the offsets until some have been learnt, as on an H200. */
static const double first_offset_ns[] = {2300, 1400};
/* How much of an offset may be owed to the records that were on when it was learnt. */
static const double share_of_records = 0.05;
/* A shorter kernel can end before the host has recorded the second event, so events cannot tell how
 * long it took. */
static const double brief_kernel_ns = 3000;
/* About what a record says of an empty kernel. */
static const double shortest_work_ns = 1000;

/* The same over all classes: by is_copy, and by idleness. */
static struct pooled {
    double count, ns, deviations;
} pools[2][2];

static double magnitude(double value)
{
    return value < 0 ? -value : value;
}

double gpm_event_queued_ns(double earlier_queued_ns, double gpu_ns, double host_ns)
{
    return GPM_MAX(earlier_queued_ns + gpu_ns - host_ns - max_drift * magnitude(host_ns), 0);
}

static double pooled_ns(bool is_copy, bool is_idle)
{
    const struct pooled *pool = &pools[is_copy][is_idle];
    return pool->count ? pool->ns / pool->count : first_offset_ns[is_idle];
}

/* How long the GPU waited for the host to launch the work; 0 if that was hidden. */
static double idle_ns(struct gpm_event_reading reading)
{
    double ns = reading.launch_ns - reading.queued_ns;
    return ns > GPM_MAX(pooled_ns(false, false) - pooled_ns(false, true), 0) ? ns : 0;
}

void gpm_event_offset_learn(struct gpm_event_offsets *offsets, struct gpm_event_reading reading,
                            double recorded_ns)
{
    double idle = idle_ns(reading), offset = reading.ns - idle - recorded_ns;
    struct pooled *pool = &pools[reading.is_copy][idle > 0];
    pool->deviations += magnitude(offset - pooled_ns(reading.is_copy, idle > 0));
    pool->count++;
    pool->ns += offset;
    offsets->by_idleness[idle > 0].count++;
    offsets->by_idleness[idle > 0].ns += offset;
}

/* The mean over all classes counts as one more observation of this one. */
struct gpm_event_offset gpm_event_offset(const struct gpm_event_offsets *offsets,
                                         struct gpm_event_reading reading)
{
    double idle = idle_ns(reading);
    const struct gpm_offset_sum *own = &offsets->by_idleness[idle > 0];
    const struct pooled *pool = &pools[reading.is_copy][idle > 0];
    double ns = idle + (own->ns + pooled_ns(reading.is_copy, idle > 0)) / (own->count + 1);
    double deviation = (pool->deviations + first_offset_ns[false]) / (pool->count + 1);
    return (struct gpm_event_offset){.ns = ns,
                                     .error_ns = deviation / gpm_square_root(own->count + 1) +
                                                 share_of_records * magnitude(ns)};
}

/* A reading that is within `resolution_ns` of the usual time tells nothing new. The work may have
 * changed by that much, though, so the 95% interval still holds what the events read. */
static struct gpm_event_time settle(struct gpm_event_time read, double usual_ns,
                                    double resolution_ns)
{
    double ns = GPM_MIN(GPM_MAX(usual_ns, read.ns - resolution_ns), read.ns + resolution_ns);
    ns = usual_ns > 0 ? ns : read.ns;
    ns = GPM_MAX(ns, usual_ns > 0 ? GPM_MIN(usual_ns, shortest_work_ns) : shortest_work_ns);
    return (struct gpm_event_time){ns, GPM_MAX(read.error_ns, magnitude(ns - read.ns) / 2)};
}

/* A record makes a copy's call longer by about as much as a launch takes, and part of that was in
 * the offset. Noise can put a longer kernel below 0, and the estimate would be too high without. */
struct gpm_event_time gpm_event_time(const struct gpm_event_offsets *offsets,
                                     struct gpm_event_reading reading, double usual_ns,
                                     double launch_ns)
{
    struct gpm_event_offset offset = gpm_event_offset(offsets, reading);
    struct gpm_event_time read = {reading.ns - offset.ns, offset.error_ns};
    double likely_ns = usual_ns > 0 ? usual_ns : read.ns;
    if (!reading.is_copy)
        return likely_ns < brief_kernel_ns ? settle(read, usual_ns, brief_kernel_ns) : read;
    read.error_ns = GPM_MIN(read.error_ns + launch_ns / 2, GPM_MAX(likely_ns, launch_ns) / 4);
    return settle(read, usual_ns, launch_ns);
}
