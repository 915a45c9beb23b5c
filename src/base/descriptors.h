/* The descriptor table is the program's. It may count on getting the lowest free number, and may
 * close all that it does not know. So no descriptor of ours stays open between two of its calls. */
#ifndef GPM_BASE_DESCRIPTORS_H
#define GPM_BASE_DESCRIPTORS_H

/* The same on all architectures. Older headers lack it. */
enum { GPM_SYS_CLOSE_RANGE = 436 };

/* For a descriptor that stays open while other code runs, such as MPI's: moves it to a high number,
 * which it returns. If there is none, or `fd` is -1, it returns `fd`. */
int gpm_descriptor_move_up(int fd);
/* Makes room for such numbers. Once a process has a second thread, Linux takes some 10 ms for that.
 */
void gpm_descriptors_grow_table(void);

/* For a thread of ours that opens files while the program runs: calls `work` on a thread that has
 * a table of its own, with only copies of 0, 1 and 2, and waits for it. Before Linux 5.9, or if
 * there can be no such thread, the table is the program's. */
void gpm_call_with_own_descriptors(void (*work)(void));

#endif
