/* Fetches the backend's activity records: on a thread of its own while the program runs, and once
 * more at the end. CUPTI by itself delivers only full buffers, which a killed job would lose. Any
 * thread may call these. If the flusher's thread cannot start, there are no periodic flushes. */
#ifndef GPM_DEVICE_FLUSHER_H
#define GPM_DEVICE_FLUSHER_H

#include "src/device/backend.h"

struct gpm_flusher_jobs {
    /* On the flusher's thread, which ticks ten times a second. */
    bool (*wants_records)(void); /* whether to flush at this tick, and not only each second */
    void (*each_tick)(void), (*each_second)(void); /* after any flush */
    /* On any thread. Returns whether some launches that events time have not yet ended. */
    bool (*collect_events)(void);
};

/* Call this once, before the others. */
void gpm_flusher_start(const struct gpm_backend *backend, struct gpm_flusher_jobs jobs);

/* Flushes now, unless the flusher is paused or stopped. */
void gpm_flusher_flush(void);

/* Pauses or resumes the periodic flushes. Waits for a flush that is under way. */
void gpm_flusher_set_paused(bool is_paused);

/* Flushes until every kernel's record or events have come. False if some have not within the
 * timeout. */
bool gpm_flusher_wait_for_kernels(int64_t timeout_ns);

/* Ends the flusher's thread, and waits for a flush or switch that is under way. Returns false if
 * the flusher was stopped already. */
bool gpm_flusher_stop(void);
/* For a signal handler, or inside a flush: the thread flushes no more, and nothing waits for it. */
void gpm_flusher_abandon(void);
bool gpm_flusher_is_stopped(void);

/* These call the backend's namesakes. Once the flusher has stopped, CUPTI may have shut
 * down or belong to another client, so they do nothing and return true. */
bool gpm_flusher_switch_kernel_records(bool on);
bool gpm_flusher_switch_records(bool on);

#endif
