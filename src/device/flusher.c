#include "src/device/flusher.h"

#include "src/base/compiler.h"
#include "src/base/worker_thread.h"
#include "src/device/pending_launches.h"

static const struct gpm_backend *backend;
static struct gpm_flusher_jobs jobs;
static struct gpm_worker worker = {.lock = PTHREAD_MUTEX_INITIALIZER};
static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t switch_lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_paused, is_stopped;

/* Unified-memory records are fetched at each tick, so that the node history still covers their
 * time. */
static void flush_periodically(void)
{
    enum { TICKS_A_SECOND = 10 };
    for (unsigned tick = 1; gpm_worker_sleep(&worker, GPM_SECOND / TICKS_A_SECOND); tick++) {
        bool is_second = tick % TICKS_A_SECOND == 0;
        pthread_mutex_lock(&flush_lock);
        if (!is_paused && !GPM_LOAD(is_stopped)) {
            if (is_second || backend->has_managed_memory() || jobs.wants_records())
                backend->flush();
            jobs.each_tick();
            if (is_second)
                jobs.each_second();
        }
        pthread_mutex_unlock(&flush_lock);
    }
}

void gpm_flusher_start(const struct gpm_backend *backend_, struct gpm_flusher_jobs jobs_)
{
    backend = backend_;
    jobs = jobs_;
    gpm_worker_start(&worker, flush_periodically);
}

void gpm_flusher_flush(void)
{
    pthread_mutex_lock(&flush_lock);
    if (backend && !is_paused && !GPM_LOAD(is_stopped))
        backend->flush();
    pthread_mutex_unlock(&flush_lock);
}

void gpm_flusher_set_paused(bool is_paused_)
{
    pthread_mutex_lock(&flush_lock);
    is_paused = is_paused_;
    pthread_mutex_unlock(&flush_lock);
}

/* Polls, because a CUDA synchronisation could block for ever, or create a context. */
bool gpm_flusher_wait_for_kernels(int64_t timeout_ns)
{
    enum { POLL_NS = 5000000 };
    for (int64_t waited = 0;; waited += POLL_NS) {
        backend->flush();
        if (!jobs.collect_events() && !gpm_pending_kernel_count())
            return true;
        if (waited >= timeout_ns)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
}

bool gpm_flusher_stop(void)
{
    pthread_mutex_lock(&switch_lock);
    bool was_stopped = __atomic_exchange_n(&is_stopped, true, __ATOMIC_ACQ_REL);
    pthread_mutex_unlock(&switch_lock);
    gpm_flusher_set_paused(true);
    return !was_stopped && gpm_worker_stop(&worker, 0);
}

void gpm_flusher_abandon(void)
{
    GPM_STORE(is_stopped, true);
}

bool gpm_flusher_is_stopped(void)
{
    return GPM_LOAD(is_stopped);
}

static bool switch_unless_stopped(bool (*switch_records)(bool on), bool on)
{
    pthread_mutex_lock(&switch_lock);
    bool has_switched = GPM_LOAD(is_stopped) || switch_records(on);
    pthread_mutex_unlock(&switch_lock);
    return has_switched;
}

bool gpm_flusher_switch_kernel_records(bool on)
{
    return switch_unless_stopped(backend->switch_kernel_records, on);
}

bool gpm_flusher_switch_records(bool on)
{
    return switch_unless_stopped(backend->switch_records, on);
}
