#include "writers/hdf5/atomic_rename.h"

#include "src/base/path.h"
#include "writers/fatal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *temporary;
static char final[PATH_MAX];
static int fd;

static _Noreturn void fail_on(const char *path)
{
    gpm_fail("cannot write %s: %s", path, strerror(errno));
}

static void remove_temporary_and_die(int number)
{
    unlink(temporary);
    signal(number, SIG_DFL);
    raise(number);
}

void gpm_atomic_rename_prepare(const char *empty_file, const char *wanted)
{
    temporary = empty_file;
    gpm_remove_on_failure(temporary);
    const int endings[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (signal(endings[i], remove_temporary_and_die) == SIG_IGN)
            signal(endings[i], SIG_IGN);
    fd = open(temporary, O_WRONLY | O_NOFOLLOW);
    if (fd < 0)
        fail_on(wanted);
}

/* The last resort, as it leaves an empty file under the name for a moment. */
static bool rename_over_placeholder(void)
{
    int placeholder = open(final, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (placeholder < 0)
        return false;
    close(placeholder);
    if (rename(temporary, final) == 0)
        return true;
    int error = errno;
    unlink(final);
    errno = error;
    return false;
}

/* Lustre and NFS lack RENAME_NOREPLACE, and some file systems lack hard links as well. */
static bool rename_unless_taken(void)
{
    if (renameat2(AT_FDCWD, temporary, AT_FDCWD, final, RENAME_NOREPLACE) == 0)
        return true;
    if (errno == EEXIST)
        return false;
    if (link(temporary, final) != 0)
        return errno != EEXIST && rename_over_placeholder();
    unlink(temporary);
    return true;
}

const char *gpm_atomic_rename_commit(const char *wanted, bool is_private, bool is_temporary)
{
    mode_t mask = umask(0);
    fchmod(fd, (is_private ? 0600 : 0666) & ~mask);
    if (!is_temporary && fsync(fd) != 0 && errno != EINVAL)
        fail_on(wanted);
    close(fd);

    const char *name = basename(wanted), *dot = strrchr(name, '.');
    const char *extension = dot && dot != name ? dot : name + strlen(name);
    snprintf(final, sizeof final, "%s", wanted);
    for (int number = 1; !rename_unless_taken(); number++) {
        if (errno != EEXIST)
            fail_on(final);
        snprintf(final, sizeof final, "%.*s.%d%s", (int)(extension - wanted), wanted, number,
                 extension);
    }
    gpm_remove_on_failure(NULL);
    return final;
}
