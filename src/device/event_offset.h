/* How much longer than a kernel or copy two CUDA events around it read.
 *
 * Behind other work, the offset is a constant of about 2 us. On an idle GPU the first event is done
 * at once, and the reading also holds the time that the host then takes to launch the work. Which
 * of the two it was shows in how long the first event stood in the queue. What is left of the
 * offset is learnt while activity records give the true times. The caller provides the locking. */
#ifndef GPM_DEVICE_EVENT_OFFSET_H
#define GPM_DEVICE_EVENT_OFFSET_H

#include <stdbool.h>

struct gpm_event_reading {
    double ns; /* between the two events */
    /* Both from the return of the call that records the first event. */
    double queued_ns; /* until the GPU reached that event */
    double launch_ns; /* until the work was launched */
    bool is_copy;     /* or a memset */
};

/* What has been learnt of one class of launches: behind other work, and on an idle GPU. */
struct gpm_event_offsets {
    struct gpm_offset_sum {
        double count, ns;
    } by_idleness[2];
};

/* How long after its call began the GPU reached an event: from the same for an earlier one, and the
 * time between the two on each clock. The GPU's clock is never read: the events that waited least
 * are taken not to have waited.
 */
double gpm_event_queued_ns(double earlier_queued_ns, double gpu_ns, double host_ns);

void gpm_event_offset_learn(struct gpm_event_offsets *offsets, struct gpm_event_reading reading,
                            double recorded_ns);

struct gpm_event_offset {
    double ns, error_ns;
};

struct gpm_event_offset gpm_event_offset(const struct gpm_event_offsets *offsets,
                                         struct gpm_event_reading reading);

struct gpm_event_time {
    double ns, error_ns;
};

/* How long the work took. `usual_ns` is the mean time of its class, or 0 if that never had a
 * record. `launch_ns` is what the driver typically takes to launch a kernel. */
struct gpm_event_time gpm_event_time(const struct gpm_event_offsets *offsets,
                                     struct gpm_event_reading reading, double usual_ns,
                                     double launch_ns);

#endif
