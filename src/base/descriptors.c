#include "src/base/descriptors.h"

#include "src/base/compiler.h"
#include "src/base/io_counts.h"
#include "src/base/worker_thread.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Low enough for select, and for the table to stay small. */
static int first_high_number(void)
{
    return GPM_MIN(getdtablesize(), 1024) / 4 * 3;
}

int gpm_descriptor_move_up(int fd)
{
    int high = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, first_high_number());
    if (high < 0)
        return fd;
    close(fd);
    return high;
}

void gpm_descriptors_grow_table(void)
{
    int fd = gpm_descriptor_move_up(open("/", O_PATH | O_CLOEXEC));
    if (fd >= 0)
        close(fd);
}

/* Tools that wrap I/O know files by number, and assume one table. So the low numbers are filled,
 * out of their sight. The table goes with the thread. */
static void *leave_table_and_work(void *work)
{
    enum { UNSHARE = 2 }; /* CLOSE_RANGE_UNSHARE */
    if (syscall(GPM_SYS_CLOSE_RANGE, STDERR_FILENO + 1, ~0U, UNSHARE) == 0) {
        long filler = syscall(SYS_openat, AT_FDCWD, "/", O_PATH), end = first_high_number();
        while (filler >= 0 && filler < end)
            filler = syscall(SYS_dup, filler);
    }
    struct gpm_own_io *own_io = gpm_own_io_begin(true);
    ((void (*)(void))work)();
    gpm_own_io_end(own_io);
    return NULL;
}

void gpm_call_with_own_descriptors(void (*work)(void))
{
    pthread_t thread;
    if (gpm_thread_create(&thread, leave_table_and_work, work) == 0)
        pthread_join(thread, NULL);
    else
        work();
}
