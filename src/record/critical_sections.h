/* Keeps a signal handler that calls us, MPI_Abort or exit from waiting for what its own thread
 * holds. The library is linked with --wrap, so this covers each of its calls of these functions:
 *
 * - A thread counts the mutexes that it holds. While it holds one, gpm_thread returns NULL, so that
 *   hooks record nothing, and the end of the profile takes no lock.
 * - Signals wait while we are in malloc or free, since the handler's own code may allocate. That
 *   costs two system calls, so code that runs at each event must reuse its memory. */
#ifndef GPM_RECORD_CRITICAL_SECTIONS_H
#define GPM_RECORD_CRITICAL_SECTIONS_H

#include "src/record/thread_state.h"

#include <pthread.h>

/* For a lock that is not a mutex: before it is taken, and after it is released. */
GPM_HOT void gpm_critical_enter(void)
{
    if (gpm_this_thread)
        gpm_this_thread->locks_held++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

GPM_HOT void gpm_critical_leave(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (gpm_this_thread)
        gpm_this_thread->locks_held--;
}

/* For the plug-ins, which are linked without --wrap. */
static inline void gpm_critical_lock(pthread_mutex_t *mutex)
{
    gpm_critical_enter();
    pthread_mutex_lock(mutex);
}

static inline void gpm_critical_unlock(pthread_mutex_t *mutex)
{
    pthread_mutex_unlock(mutex);
    gpm_critical_leave();
}

/* Asked where our code holds no lock, true means that a signal handler has interrupted a critical
 * section. Other threads may be waiting for that lock too, so they must not be waited for. */
static inline bool gpm_is_in_critical_section(void)
{
    return gpm_this_thread && gpm_this_thread->locks_held;
}

#endif
