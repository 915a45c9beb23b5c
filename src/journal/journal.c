#include "src/journal/journal.h"

#include "src/base/clock.h"
#include "src/base/errno_guard.h"
#include "src/base/float_env.h"
#include "src/format/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { GROWTH_BYTES = 256 << 10 };

char *gpm_journal_base;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t capacity, mapped;
static char own_folder[PATH_MAX], path[PATH_MAX], host[HOST_NAME_MAX + 1];
static struct stat file_identity;
static int file_error; /* why the file is gone; 0 while it exists, ESTALE if others removed it */
static int growth_error;
static uint64_t calibrated_at;
static uint64_t fixed_point_ns_per_tick; /* with 32 bits after the point */

static rlim_t soft_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/* In a folder that others can write to, the name may have come to mean another file. */
static bool is_own(const struct stat *status)
{
    return status->st_dev == file_identity.st_dev && status->st_ino == file_identity.st_ino;
}

static bool is_own_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && is_own(&status);
}

static bool was_removed(void)
{
    struct stat status;
    return lstat(path, &status) == 0 ? !is_own(&status)
                                     : errno == ENOENT || errno == ENOTDIR || errno == ESTALE;
}

/* Blocks are allocated before they are mapped, or a full file system would raise SIGBUS. The file
 * is reopened each time, because applications close descriptors that they do not know. */
static int map_from_file(size_t size)
{
    if (mapped + size > soft_limit(RLIMIT_FSIZE))
        return EFBIG;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    int error = errno;
    if (fd < 0)
        return was_removed() ? ESTALE : error;
    do
        error = is_own_file(fd) ? posix_fallocate(fd, (off_t)mapped, (off_t)size) : ESTALE;
    while (error == EINTR);
    if (!error && mmap(gpm_journal_base + mapped, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, (off_t)mapped) == MAP_FAILED)
        error = errno;
    /* Zeros at the end would make a record that is half in the file look whole. */
    if (error && error != ESTALE && ftruncate(fd, (off_t)mapped) != 0)
        error = errno;
    close(fd);
    return error;
}

/* With no lock, since a signal handler may call exit while its thread is appending. */
static void abandon_file(int error)
{
    int none = 0;
    if (__atomic_compare_exchange_n(&file_error, &none, error, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE) &&
        error != ESTALE)
        unlink(path);
}

static void stop_growing_file(int error)
{
    if (error == ESTALE || !mapped) {
        abandon_file(error);
        return;
    }
    GPM_STORE(gpm_journal_header()->has_outgrown_file, 1);
    GPM_STORE(growth_error, error);
}

static bool reserve(size_t needed)
{
    if (needed <= mapped)
        return true;
    size_t size = GPM_ROUND_UP(needed, GROWTH_BYTES) - mapped;
    if (mapped + size > capacity)
        return false;
    int error = growth_error ? growth_error : GPM_LOAD(file_error);
    int cancel_state; /* a thread that was cancelled in the file calls would keep the lock */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (!error && (error = map_from_file(size)))
        stop_growing_file(error);
    pthread_setcancelstate(cancel_state, NULL);
    if (error && mmap(gpm_journal_base + mapped, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        return false;
    mapped += size;
    return true;
}

static void find_host(void)
{
    if (gethostname(host, sizeof host - 1) != 0 || !*host)
        strcpy(host, "host");
    for (char *slash; (slash = strchr(host, '/'));)
        *slash = '_';
}

const char *gpm_journal_host(void)
{
    return host;
}

const char *gpm_journal_folder(void)
{
    return own_folder;
}

static int create_file(char name[PATH_MAX], struct stat *identity)
{
    if (!*own_folder)
        return ENOENT;
    if (snprintf(name, PATH_MAX, "%s/%s.%d.XXXXXX" GPM_JOURNAL_SUFFIX, own_folder, host,
                 (int)getpid()) >= PATH_MAX)
        return ENAMETOOLONG;
    int fd = mkostemps(name, sizeof GPM_JOURNAL_SUFFIX - 1, O_CLOEXEC);
    if (fd < 0)
        return errno;
    fstat(fd, identity);
    close(fd);
    return 0;
}

int gpm_journal_create_file(char name[PATH_MAX])
{
    return create_file(name, &(struct stat){0});
}

void gpm_journal_calibrate(void)
{
    GPM_PRESERVE_FLOAT_ENV;
    double rate = gpm_clock_ns_per_tick();
    __atomic_store(&gpm_journal_header()->ns_per_tick, &rate, __ATOMIC_RELAXED);
    GPM_STORE(fixed_point_ns_per_tick, (uint64_t)(rate * 0x1p32));
}

int64_t gpm_ticks_to_ns(uint64_t ticks)
{
    return (int64_t)((unsigned __int128)ticks * GPM_LOAD(fixed_point_ns_per_tick) >> 32);
}

/* A run that is killed is left with the last rate, so take a new one whenever the age doubles. */
static void calibrate_if_due(void)
{
    uint64_t age = gpm_clock_ticks() - gpm_clock_start_ticks();
    if (age / 2 < calibrated_at)
        return;
    calibrated_at = age;
    gpm_journal_calibrate();
}

bool gpm_journal_open(const char *folder)
{
    /* Under `ulimit -v`, even addresses that are never touched count against the application. */
    capacity = GPM_MIN((rlim_t)GPM_MAX_JOURNAL_BYTES, soft_limit(RLIMIT_AS) / 64);
    void *base =
        mmap(NULL, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return false;
    gpm_journal_base = base;
    find_host();
    snprintf(own_folder, sizeof own_folder, "%s", folder ? folder : "");
    file_error = create_file(path, &file_identity);
    if (!reserve(sizeof(struct gpm_journal_header))) {
        gpm_journal_remove_file();
        munmap(base, capacity);
        gpm_journal_base = NULL;
        return false;
    }
    struct gpm_journal_header *header = gpm_journal_header();
    *header = (struct gpm_journal_header){.version = gpm_journal_version(),
                                          .used = sizeof *header,
                                          .ranks = 1,
                                          .start_ticks = gpm_clock_start_ticks(),
                                          .alive_ticks = gpm_clock_ticks()};
    calibrate_if_due();
    memcpy(header->magic, GPM_JOURNAL_MAGIC, sizeof header->magic);
    return true;
}

const char *gpm_journal_file(int *error)
{
    *error = GPM_LOAD(file_error);
    return *error ? NULL : path;
}

int gpm_journal_growth_error(void)
{
    return GPM_LOAD(growth_error);
}

bool gpm_journal_is_lost(void)
{
    if (!GPM_LOAD(file_error) && was_removed())
        abandon_file(ESTALE);
    return GPM_LOAD(file_error) == ESTALE;
}

void gpm_journal_remove_file(void)
{
    abandon_file(ENOENT);
}

size_t gpm_journal_capacity(void)
{
    return capacity;
}

gpm_ref gpm_journal_append(enum gpm_record_type type, const void *head, size_t head_size,
                           const void *tail, size_t tail_size)
{
    GPM_PRESERVE_ERRNO;
    size_t size = GPM_ROUND_UP(head_size + tail_size, GPM_RECORD_ALIGNMENT);
    pthread_mutex_lock(&lock);
    gpm_ref ref = gpm_journal_header()->used;
    if (reserve(ref + size)) {
        char *record = gpm_journal_at(ref);
        memcpy(record, head, head_size);
        if (tail)
            memcpy(record + head_size, tail, tail_size);
        *(struct gpm_record *)record = (struct gpm_record){.type = type, .size = (uint32_t)size};
        GPM_STORE(gpm_journal_header()->used, ref + (uint32_t)size);
        calibrate_if_due();
    } else {
        ref = 0;
    }
    pthread_mutex_unlock(&lock);
    return ref;
}
