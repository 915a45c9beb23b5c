/* The times of launches that events have timed: into the call tree and the estimates, and to a
 * collector that asks for the time of a launch. */
#ifndef GPM_DEVICE_TIMED_LAUNCHES_H
#define GPM_DEVICE_TIMED_LAUNCHES_H

#include "src/base/interval_union.h"
#include "src/device/event_pairs.h"

/* `node` is the kernel's. */
typedef void gpm_launch_listener(uint64_t cookie, gpm_ref node, struct gpm_interval ticks,
                                 bool is_measured);

/* For the thread that is about to launch a kernel. `done` is called once, later, on any thread and
 * under tracing.c's records lock, with when the kernel ran. That is an estimate if the budget left
 * the kernel untimed, which `must_be_measured` prevents as far as events are to be had. It is never
 * called if the launch fails, is captured, or does not end. `done` must always be the same
 * function. The cookie must not be 0, nor have its top bit set. */
void gpm_time_next_launch(gpm_launch_listener *done, uint64_t cookie, bool must_be_measured);
/* Takes back the thread's request. False if a launch has taken it already. */
bool gpm_cancel_next_launch(void);

/* The caller of the rest holds the records lock. */

/* Does nothing for a cookie of 0. */
void gpm_launch_tell_listener(uint64_t cookie, gpm_ref node, struct gpm_interval ticks,
                              bool is_measured);
/* `launch_ns` is what the driver typically takes to launch a kernel. */
void gpm_timed_launches_add(const struct gpm_timed_launch *first, double launch_ns);

#endif
