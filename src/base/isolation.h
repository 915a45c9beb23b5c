/* For our rare and heavy work on a thread of the program's, such as the start and the merge. That
 * thread may have a stack of 32 KiB, trap floating-point errors, or write a decimal comma. */
#ifndef GPM_BASE_ISOLATION_H
#define GPM_BASE_ISOLATION_H

#include <stdint.h>

/* Calls `work` on this thread, but on a stack of its own, in the C locale and the default
 * floating-point environment, with cancellation off. Those and errno are then as they were. With no
 * memory for a stack, it uses the thread's. It takes no lock, so a signal handler may call it.
 * What it reads and writes does not count as the program's I/O. */
void gpm_call_isolated(void (*work)(void));
/* The wall time of the calls of it that have returned, but for those within another. */
int64_t gpm_isolated_ns(void);

#endif
