#include "src/config/output_pattern.h"

#include "src/config/environment.h"
#include "src/config/scheduler.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LETTERS "jJsxAaNup"
#define MISSING "none"

/* The value of a pattern's letter; NULL if it has none. The result may be in `buffer`. */
static const char *value_of(char letter, const struct gpm_batch_job *job, char buffer[NAME_MAX])
{
    switch (letter) {
    case 'j':
        return job->id;
    case 'J':
        if (!job->step)
            return job->id;
        snprintf(buffer, NAME_MAX, "%s.%s", job->id, job->step);
        return buffer;
    case 's':
        return job->step;
    case 'x':
        return job->name;
    case 'A':
        return gpm_or_default(job->array_id, job->id);
    case 'a':
        return job->array_index;
    case 'N':
        if (gethostname(buffer, NAME_MAX) != 0)
            return NULL;
        buffer[strcspn(buffer, ".")] = '\0';
        return buffer;
    case 'u':
        return gpm_user_name();
    default:
        snprintf(buffer, NAME_MAX, "%d", (int)getpid());
        return buffer;
    }
}

static bool starts_pattern(const char *text)
{
    return text[0] == '%' && text[1] && strchr(LETTERS "%", text[1]);
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* A job's name is any text, and must not lead to another folder or hide the file. Returns the new
 * length, which is PATH_MAX if there was no room. */
static size_t append_value(char path[PATH_MAX], size_t length, const char *value)
{
    for (const char *at = value; *at && length < PATH_MAX; at++) {
        bool is_unsafe = *at == '/' || (unsigned char)*at < ' ' || (at == value && *at == '.');
        path[length++] = (char)(is_unsafe ? '_' : *at);
    }
    return length;
}

static bool expand(const char *pattern, char path[PATH_MAX], void (*warn)(const char *format, ...))
{
    const struct gpm_batch_job job = gpm_batch_job();
    size_t length = 0;
    for (const char *at = pattern; *at && length < PATH_MAX; at++) {
        if (!starts_pattern(at)) {
            if (at[0] == '%' && is_letter(at[1]))
                warn("%%%c in the output's name is not a pattern, and stays as it is; the "
                     "patterns are %%j %%J %%s %%x %%A %%a %%N %%u %%p and %%%%",
                     at[1]);
            path[length++] = *at;
            continue;
        }
        char buffer[NAME_MAX], letter = *++at;
        const char *value = letter == '%' ? "%" : value_of(letter, &job, buffer);
        if (!value)
            warn("%%%c in the output's name becomes \"" MISSING "\", since %s", letter,
                 job.id || letter == 'u' ? "the job's variables have no value for it"
                                         : "this is not a batch job");
        length = append_value(path, length, gpm_or_default(value, MISSING));
    }
    path[length < PATH_MAX ? length : 0] = '\0';
    return length < PATH_MAX;
}

static size_t literal_prefix_length(const char *pattern)
{
    size_t length = 0;
    for (const char *at = pattern; *at && !starts_pattern(at); at++)
        if (*at == '/')
            length = (size_t)(at - pattern) + 1;
    return length;
}

bool gpm_output_pattern_expand(const char *folder, const char *pattern,
                               struct gpm_output_request *request,
                               void (*warn)(const char *format, ...))
{
    char expanded[PATH_MAX];
    *request = (struct gpm_output_request){0};
    if (!expand(pattern, expanded, warn) || !gpm_path_join(folder, expanded, request->path))
        return false;
    request->literal_length =
        strlen(request->path) - strlen(expanded) + literal_prefix_length(pattern);
    return true;
}

void gpm_output_make_folders(const struct gpm_output_request *request)
{
    const char *path = request->path, *end = path + request->literal_length;
    for (char folder[PATH_MAX]; (end = strchr(end, '/')); end++) {
        snprintf(folder, sizeof folder, "%.*s", (int)(end - path), path);
        mkdir(folder, 0777);
    }
}

int gpm_resolve_output(const char *wanted, const char *name, char path[PATH_MAX])
{
    bool is_folder = gpm_path_is_folder(wanted);
    char folder[PATH_MAX], probe[PATH_MAX];
    if (!gpm_path_join(is_folder ? wanted : "", is_folder ? name : wanted, path) ||
        !gpm_path_beside(path, "", folder) || !gpm_path_join(folder, GPM_TEMPORARY_FILE, probe) ||
        strlen(path) - strlen(folder) > NAME_MAX)
        return ENAMETOOLONG;
    /* Only a real file tells: permissions say nothing of quotas, or of root on a network mount. */
    int fd = mkstemp(probe);
    if (fd < 0)
        return errno;
    close(fd);
    unlink(probe);
    return 0;
}
