#include "src/record/mode.h"

#include "src/base/clock.h"
#include "src/format/limits.h"
#include "src/journal/shared_rows.h"

unsigned gpm_mode;
uint32_t gpm_poll_pulses = 1;

/* A ring. Each entry is the time of a change in ticks, above a bit that is set for a pause. */
static uint64_t pause_changes[GPM_MAX_PAUSE_CHANGES], change_count;

void gpm_mode_set(enum gpm_mode mode, bool on)
{
    if (mode == GPM_MODE_PAUSED && on != !!(gpm_mode_get() & mode)) {
        uint64_t number = GPM_ADD(change_count, 1) - 1;
        GPM_STORE(pause_changes[number % GPM_MAX_PAUSE_CHANGES], gpm_clock_ticks() << 1 | on);
    }
    if (on)
        __atomic_fetch_or(&gpm_mode, mode, __ATOMIC_RELAXED);
    else
        __atomic_fetch_and(&gpm_mode, ~(unsigned)mode, __ATOMIC_RELAXED);
    gpm_polls_pulse();
}

void gpm_pause(void)
{
    gpm_mode_set(GPM_MODE_PAUSED, true);
    gpm_metadata(GPM_METADATA_PAUSED, "1");
}

bool gpm_was_paused(uint64_t ticks)
{
    uint64_t count = GPM_LOAD(change_count);
    for (uint64_t back = 1; back <= GPM_MIN(count, GPM_MAX_PAUSE_CHANGES); back++) {
        uint64_t change = GPM_LOAD(pause_changes[(count - back) % GPM_MAX_PAUSE_CHANGES]);
        if (change >> 1 <= ticks)
            return change & 1;
    }
    return false;
}
