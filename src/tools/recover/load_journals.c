#include "src/tools/recover/load_journals.h"

#include "src/base/log.h"
#include "src/base/path.h"
#include "src/tools/recover/live_journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool loads_up_to_the_present;

void gpm_load_up_to_the_present(void)
{
    loads_up_to_the_present = true;
}

void *gpm_or_exit(void *memory)
{
    if (!memory) {
        gpm_log("out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *gpm_load_allocate(size_t size)
{
    return aligned_alloc(GPM_RECORD_ALIGNMENT,
                         (size / GPM_RECORD_ALIGNMENT + 1) * GPM_RECORD_ALIGNMENT);
}

/* Returns the number of bytes read, which is less than `size` at the end of the file. */
static size_t read_at(int fd, off_t start, void *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t part = 1; done < size && part > 0; done += (size_t)GPM_MAX(part, 0))
        part = pread(fd, (char *)bytes + done, size - done, start + (off_t)done);
    return done;
}

/* The header is read first and once, so every record that it counts is whole. Returns NULL or the
 * problem. */
static const char *read_journal(int fd, off_t start, bool is_backup,
                                struct gpm_journal_reader *reader)
{
    struct gpm_journal_header header;
    struct stat status;
    const char *problem =
        gpm_reader_check_header(&header, read_at(fd, start, &header, sizeof header));
    if (problem)
        return problem;
    if (fstat(fd, &status) != 0)
        return strerror(errno);
    size_t size =
        (size_t)GPM_MAX(GPM_MIN(status.st_size - start, (off_t)header.used), (off_t)sizeof header);
    char *bytes = gpm_or_exit(gpm_load_allocate(size));
    size = sizeof header +
           read_at(fd, start + (off_t)sizeof header, bytes + sizeof header, size - sizeof header);
    const uint64_t now = loads_up_to_the_present && !is_backup ? gpm_live_journal_now(&header) : 0;
    header.alive_ticks = GPM_MAX(header.alive_ticks, now);
    memcpy(bytes, &header, sizeof header);
    return gpm_reader_open(reader, bytes, size);
}

static bool has_suffix(const char *name, const char *suffix)
{
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, suffix) == 0;
}

bool gpm_is_from_backup(const struct gpm_journal_reader *reader)
{
    return reader->path && has_suffix(reader->path, GPM_BACKUP_SUFFIX);
}

static void keep_if_useful(struct gpm_journal_reader *reader, const char *path,
                           struct gpm_array *readers)
{
    if (reader->damaged && reader->header.has_outgrown_file)
        gpm_log("the journal of rank %d in %s could not grow past %zu bytes; it lacks what first "
                "occurred after that",
                reader->header.rank, path, reader->size);
    else if (reader->damaged)
        gpm_log("the journal of rank %d in %s is damaged; using its first %zu bytes",
                reader->header.rank, path, reader->size);
    if (reader->damaged || gpm_reader_is_worth_a_profile(reader) || gpm_reader_had_mpi(reader)) {
        reader->path = gpm_or_exit(strdup(path));
        *(struct gpm_journal_reader *)gpm_or_exit(gpm_array_add(readers, 1)) = *reader;
    } else {
        gpm_log("passing over the journal of process %d in %s: it has recorded nothing",
                reader->header.pid, path);
        free((void *)reader->bytes);
    }
}

static void load_file(const char *path, int flags, struct gpm_array *readers)
{
    struct stat status = {0};
    int fd = open(path, O_RDONLY | O_NONBLOCK | flags);
    const char *problem = NULL;
    if (fd < 0 || fstat(fd, &status) != 0)
        problem = errno == ELOOP ? "it is a symbolic link" : strerror(errno);
    else if (!S_ISREG(status.st_mode))
        problem = "it is not a file";
    const bool is_backup = has_suffix(path, GPM_BACKUP_SUFFIX);
    off_t start = 0;
    while (!problem) {
        struct gpm_journal_reader reader = {0};
        problem = read_journal(fd, start, is_backup, &reader);
        if (problem)
            break;
        keep_if_useful(&reader, path, readers);
        start += reader.header.used;
        if (!is_backup || start >= status.st_size)
            break;
    }
    if (problem)
        gpm_log("passing over %s%s: %s", start ? "the rest of " : "", path, problem);
    if (fd >= 0)
        close(fd);
}

/* Many journals name one merge folder, and the user may name it too. */
static bool is_first_visit(DIR *listing)
{
    static struct gpm_map visited = GPM_MAP_OF(bool);
    struct stat status;
    if (fstat(dirfd(listing), &status) != 0)
        return true;
    bool *was_visited = gpm_or_exit(gpm_map_put(&visited, status.st_ino + 1, status.st_dev));
    bool is_first = !*was_visited;
    *was_visited = true;
    return is_first;
}

/* Appends the paths of the merge folders that it finds to `merge_folders`, unless that is NULL. */
static bool load_place(const char *path, struct gpm_array *readers, struct gpm_array *merge_folders)
{
    DIR *listing = opendir(path);
    if (!listing && errno == ENOTDIR) {
        load_file(path, 0, readers);
        return true;
    }
    if (!listing) {
        gpm_log("cannot read %s: %s", path, strerror(errno));
        return false;
    }
    bool is_new = is_first_visit(listing);
    for (const struct dirent *entry; is_new && (entry = readdir(listing));) {
        char file[PATH_MAX];
        if (!gpm_path_join(path, entry->d_name, file))
            continue;
        if (has_suffix(file, GPM_JOURNAL_SUFFIX) || has_suffix(file, GPM_BACKUP_SUFFIX))
            load_file(file, O_NOFOLLOW, readers);
        else if (merge_folders && strstr(entry->d_name, GPM_MERGE_FOLDER_PREFIX) == entry->d_name)
            *(char **)gpm_or_exit(gpm_array_add(merge_folders, 1)) = gpm_or_exit(strdup(file));
    }
    closedir(listing);
    return true;
}

bool gpm_load_journals(const char *path, struct gpm_array *readers)
{
    struct gpm_array merge_folders = GPM_ARRAY_OF(char *);
    size_t first = readers->count;
    bool is_readable = load_place(path, readers, &merge_folders);
    for (size_t i = first; i < readers->count; i++) {
        const struct gpm_journal_reader *reader = gpm_array_at(readers, i);
        const char *folder = gpm_reader_text(reader, reader->header.merge_folder);
        if (folder && access(folder, F_OK) == 0)
            *(char **)gpm_or_exit(gpm_array_add(&merge_folders, 1)) = gpm_or_exit(strdup(folder));
    }
    for (size_t i = 0; i < merge_folders.count; i++) {
        char *folder = *(char **)gpm_array_at(&merge_folders, i);
        load_place(folder, readers, NULL);
        free(folder);
    }
    gpm_array_clear(&merge_folders);
    return is_readable;
}
