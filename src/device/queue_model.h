/* When the work that has no records is likely to have run, for all that needs more than totals.
 *
 * Each stream is a queue, and an operation takes as long as its class has of late. When a wait for
 * a stream returns, its work has ended: the model is put right there. */
#ifndef GPM_DEVICE_QUEUE_MODEL_H
#define GPM_DEVICE_QUEUE_MODEL_H

#include "src/device/launch_classes.h"

/* Call it before the others. False if memory ran out. */
bool gpm_queue_model_open(void);

/* For the program's threads; these take no lock. Times are in ticks, and streams are keys as in
 * struct gpm_gpu_request. `cookie` is gpm_time_next_launch's. */
void gpm_queue_model_launch(const struct gpm_launch_class *class, uint64_t stream, uint64_t ticks,
                            bool is_timed, uint64_t cookie);
void gpm_queue_model_wait(uint64_t stream, uint64_t start, uint64_t end);

/* Passes on the work that has been launched so far. Unless `is_last`, the newest is kept back for
 * the wait that may follow it. The caller holds tracing.c's records lock. */
void gpm_queue_model_advance(double launch_ns, bool is_last);

#endif
