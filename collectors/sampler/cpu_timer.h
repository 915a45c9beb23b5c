/* Timers that signal a thread whenever it has run for a period. Any thread may call these.
 *
 * The signal is 33, which glibc keeps for itself (see nptl(7)) and uses only to pass setuid on to
 * all threads. A program cannot catch, block, await or even query it, and debuggers let it pass. So
 * no handler of the program's is displaced, and threads that block all signals are sampled too. */
#ifndef GPM_SAMPLER_CPU_TIMER_H
#define GPM_SAMPLER_CPU_TIMER_H

#include "src/base/thread_clock.h"

#include <stdint.h>
#include <sys/types.h>
#include <ucontext.h>

/* From now on `expired` runs at each signal, on the thread's stack for signals. A kernel looks at
 * such timers only at its tick, so several periods may have passed. */
void gpm_cpu_timer_take_signal(void (*expired)(int64_t periods, const ucontext_t *context));
/* glibc installs its own handler as the first thread is created. This puts ours in front again. */
void gpm_cpu_timer_keep_signal(void);

/* Returns the timer, or -1. The first period is of random length, so that threads which live for
 * less than one get their share of samples. */
int gpm_cpu_timer_start(pid_t thread, int64_t period_ns);
/* Does nothing for -1. */
void gpm_cpu_timer_delete(int timer);

#endif
