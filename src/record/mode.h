/* One word for all that makes recording do more, or less, than time each node. The hot path tests
 * it once. Any thread may call these. */
#ifndef GPM_RECORD_MODE_H
#define GPM_RECORD_MODE_H

#include "src/base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum gpm_mode {
    GPM_MODE_PAUSED = 1,
    GPM_MODE_ENDED = 2,
    GPM_MODE_HISTORY = 4,  /* see node_history.h */
    GPM_MODE_TIMELINE = 8, /* see timeline.h */
    GPM_MODE_SINKS = 16,   /* see event_sinks.h */
    GPM_MODE_UNMEASURED = GPM_MODE_PAUSED | GPM_MODE_ENDED,
};

extern GPM_HIDDEN unsigned gpm_mode;

GPM_HOT unsigned gpm_mode_get(void)
{
    return __atomic_load_n(&gpm_mode, __ATOMIC_RELAXED);
}

/* See poll_sampling.h. It is always odd. A change of mode is a pulse too, so that an untimed poll
 * has only this word to test. */
extern GPM_HIDDEN uint32_t gpm_poll_pulses;

static inline void gpm_polls_pulse(void)
{
    __atomic_add_fetch(&gpm_poll_pulses, 2, __ATOMIC_RELEASE);
}

void gpm_mode_set(enum gpm_mode mode, bool on);
/* Sets GPM_MODE_PAUSED, and records in /metadata that the profile has gaps. */
void gpm_pause(void);
/* Whether measuring was paused at `ticks`, for GPU records that arrive late. Only the last
 * GPM_MAX_PAUSE_CHANGES are remembered. */
bool gpm_was_paused(uint64_t ticks);

#endif
