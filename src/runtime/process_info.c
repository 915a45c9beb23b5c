#include "src/runtime/process_info.h"

#include "src/base/clock.h"
#include "src/base/hash_map.h"
#include "src/base/local_time.h"
#include "src/base/shell_quote.h"
#include "src/base/timeout.h"
#include "src/config/hide_secrets.h"
#include "src/config/launcher_env.h"
#include "src/config/python_command.h"
#include "src/config/scheduler.h"
#include "src/config/settings.h"
#include "src/journal/rank_row.h"
#include "src/journal/shared_rows.h"
#include "src/journal/strings.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct gpm_process gpm_process;

const char *gpm_process_loaded_path(void)
{
    Dl_info self;
    return dladdr(&gpm_process, &self) ? self.dli_fname : "";
}

bool gpm_process_is_shell(void)
{
    static const char shells[][5] = {"sh", "bash", "dash", "ksh", "zsh", "csh", "tcsh"};
    const char *name = program_invocation_short_name;
    name += *name == '-'; /* a login shell */
    for (size_t i = 0; i < GPM_COUNT(shells); i++)
        if (strcmp(name, shells[i]) == 0) /* a user's program may have such a name too */
            return name == program_invocation_name || *program_invocation_name == '-' ||
                   strstr(program_invocation_name, "/bin/");
    return false;
}

/* A script may be a folder, typed with a slash at its end. */
static void set_program(const char *path)
{
    size_t end = strlen(path);
    while (end && path[end - 1] == '/')
        end--;
    const char *slash = memrchr(path, '/', end), *name = slash ? slash + 1 : path;
    const size_t length = (size_t)(path + end - name);
    if (strspn(name, ".") < length)
        snprintf(gpm_process.program, sizeof gpm_process.program, "%.*s", (int)length, name);
}

static void name_program(void)
{
    set_program(program_invocation_short_name);
    if (!gpm_is_python_command(program_invocation_short_name))
        return;
    const struct gpm_words arguments = gpm_process_arguments(getpid());
    const char *script = gpm_python_script(arguments);
    if (script)
        set_program(script);
    free(arguments.bytes);
}

void gpm_process_init(void)
{
    name_program();
    if (!realpath(gpm_process_loaded_path(), gpm_process.library))
        gpm_process.library[0] = '\0';
    if (!getcwd(gpm_process.folder, sizeof gpm_process.folder))
        gpm_process.folder[0] = '\0';
    gpm_process.started = time(NULL);
}

static size_t read_file(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    length = GPM_MAX(length, 0);
    text[length] = '\0';
    return (size_t)length;
}

/* `words` are the arguments end to end, each with its NUL. */
static void record_quoted_command(const char *words, size_t length)
{
    char *quoted = malloc(GPM_QUOTED_BYTES(length) + 1), *end = quoted;
    if (!quoted)
        return;
    for (const char *word = words; word < words + length; word += strlen(word) + 1)
        end = gpm_shell_quote(stpcpy(end, word == words ? "" : " "), word);
    gpm_metadata("command.quoted", quoted);
    free(quoted);
}

/* The command line without its secrets: as plain text and, unless it was truncated, quoted for a
 * shell. The hash too is of what is left, or a short password could be found from it. */
static void record_command(void)
{
    enum { MAX_BYTES = 8192 };
    char *raw = malloc(MAX_BYTES);
    if (!raw)
        return;
    size_t length = read_file("/proc/self/cmdline", raw, MAX_BYTES);
    bool is_truncated = length == MAX_BYTES - 1;
    while (is_truncated && length && !strchr(" ,", raw[length - 1]))
        raw[--length] = '\0'; /* half a URL or token would not be recognised */
    char *text = gpm_hide_secrets(raw, &length);
    free(raw);
    if (!text)
        return;
    gpm_journal_header()->command = gpm_hash(text, length);
    if (length && !is_truncated)
        record_quoted_command(text, length);
    for (size_t i = 0; i + 1 < length; i++)
        if (!text[i])
            text[i] = ' ';
    gpm_metadata("command", text);
    free(text);
}

/* Not ru_maxrss, which a process inherits from the one that started it. */
int64_t gpm_process_rss_peak(void)
{
    char status[8192];
    read_file("/proc/self/status", status, sizeof status);
    const char *line = strstr(status, "\nVmHWM:");
    return line ? strtoll(line + strlen("\nVmHWM:"), NULL, 10) * 1024 : GPM_UNKNOWN;
}

static int64_t start_wall_ns(void)
{
    double ns_per_tick = gpm_clock_ns_per_tick();
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age_ns = (double)(gpm_clock_ticks() - gpm_clock_start_ticks()) * ns_per_tick;
    return now.tv_sec * GPM_SECOND + now.tv_nsec - (int64_t)age_ns;
}

/* An ancestor that has an MPI library is not the rank after all, if this process got the rank. */
void gpm_process_set_rank(int rank, int ranks)
{
    struct gpm_journal_header *header = gpm_journal_header();
    GPM_STORE(header->rank, rank); /* the heartbeat reads it */
    header->ranks = ranks;
    gpm_process.has_mpi_rank = true;
    if (header->is_helper && ranks > 1) {
        header->is_helper = false;
        header->run = header->launch = gpm_launcher_run_id(gpm_journal_host());
    }
}

static void fill_header(struct gpm_journal_header *header)
{
    gpm_process.identity = gpm_job_identify(gpm_journal_host());
    header->rank = gpm_process.identity.rank;
    header->ranks = gpm_process.identity.ranks;
    header->run = header->launch = gpm_process.identity.run;
    header->pid = getpid();
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) == 0)
        header->pid_namespace = (uint32_t) namespace.st_ino;
    header->rank_pid = gpm_process.identity.rank_pid;
    header->launcher_start_ns = gpm_process.identity.launcher_start_ns;
    header->is_helper = gpm_process.identity.is_helper;
    header->start_wall_ns = start_wall_ns();
    header->is_merge_off = !gpm_settings.merge;
    header->started = gpm_process.started;
    header->program = gpm_text(gpm_process.program);
}

static void record_batch_job(void)
{
    const struct gpm_batch_job job = gpm_batch_job();
    const char *const entries[][2] = {
        {"job.scheduler", job.scheduler}, {"job.id", job.id},
        {"job.step", job.step},           {"job.name", job.name},
        {"job.array_id", job.array_id},   {"job.array_index", job.array_index}};
    for (size_t i = 0; i < GPM_COUNT(entries); i++)
        if (entries[i][1])
            gpm_metadata(entries[i][0], entries[i][1]);
}

/* Only x86 names its model there. Linux makes the file piece by piece, so a short read is cheap. */
static void record_cpu_model(void)
{
    char info[512];
    read_file("/proc/cpuinfo", info, sizeof info);
    char *line = strstr(info, "\nmodel name"), *model = line ? strstr(line, ": ") : NULL;
    if (!model)
        return;
    model[strcspn(model, "\n")] = '\0';
    gpm_metadata("cpu.model", model + 2);
}

bool gpm_process_describe(void)
{
    fill_header(gpm_journal_header());

    char text[256];
    gpm_metadata("gprof_mpi.version", PACKAGE_VERSION);
    gpm_metadata("program", gpm_process.program);
    record_command();
    gpm_metadata("directory", gpm_process.folder);
    record_batch_job();
    struct tm utc = gpm_utc_date(gpm_process.started);
    snprintf(text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02dZ", utc.tm_year + 1900,
             utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec);
    if (gpm_journal_header()->rank == 0) {
        gpm_metadata("started", text);
        if (gpm_user_name())
            gpm_metadata("user", gpm_user_name());
        record_cpu_model();
    }

    return gpm_rank_row_open(gethostname(text, sizeof text) == 0 ? text : NULL);
}
