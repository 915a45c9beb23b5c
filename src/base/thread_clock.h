/* The CPU time of any thread of this process, by gettid's id. Any thread may call these. */
#ifndef GPM_BASE_THREAD_CLOCK_H
#define GPM_BASE_THREAD_CLOCK_H

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

/* The kernel's encoding, which pthread_getcpuclockid uses too: the clock of a thread's run time. */
static inline clockid_t gpm_cpu_clock_of(pid_t thread)
{
    return (clockid_t)(~(unsigned)thread << 3 | 6);
}

/* -1, with errno set, if the thread has ended. */
static inline int64_t gpm_thread_cpu_ns(pid_t thread)
{
    struct timespec time;
    return clock_gettime(gpm_cpu_clock_of(thread), &time) == 0
               ? time.tv_sec * INT64_C(1000000000) + time.tv_nsec
               : -1;
}

#endif
