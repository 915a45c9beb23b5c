#include "src/config/settings.h"

#include "src/base/hash_map.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT(name, field, type, value, help) .field = value, /* NOLINT: may be a string */
struct gpm_settings gpm_settings = {GPM_SETTINGS(DEFAULT)};

#define ENTRY(name, field, type_, value, help_)                                                    \
    {.variable = GPM_SETTING_PREFIX #name,                                                         \
     .help = (help_),                                                                              \
     .type = &gpm_##type_##_type,                                                                  \
     .offset = offsetof(struct gpm_settings, field)},
const struct gpm_setting gpm_setting_table[GPM_SETTING_COUNT] = {GPM_SETTINGS(ENTRY)};

/* Kokkos Tools' variables, each of which is read where ours is not set. */
static const char *const aliases[GPM_SETTING_COUNT] = {
    [GPM_SETTING_KERNEL_FILTER] = "KOKKOSP_KERNEL_FILTER",
    [GPM_SETTING_SAMPLER_SKIP] = "KOKKOS_TOOLS_SAMPLER_SKIP",
    [GPM_SETTING_SAMPLER_PROB] = "KOKKOS_TOOLS_SAMPLER_PROB",
    [GPM_SETTING_SAMPLER_SEED] = "KOKKOS_TOOLS_RANDOM_SEED",
    [GPM_SETTING_FENCES] = "KOKKOS_TOOLS_GLOBALFENCES",
};

static void *value_of(const struct gpm_setting *setting)
{
    return (char *)&gpm_settings + setting->offset;
}

/* Sets the value from `text`, or returns what is wrong with it and keeps the default. */
static const char *parse(const struct gpm_setting *setting, const char *text)
{
    static const char spaces[] = " \t\r\n";
    char trimmed[GPM_SETTING_BYTES];
    text += strspn(text, spaces);
    size_t length = strlen(text);
    while (length && strchr(spaces, text[length - 1]))
        length--;
    if (!length)
        return "is empty";
    if (length >= sizeof trimmed)
        return "is too long";
    *(char *)mempcpy(trimmed, text, length) = '\0';
    return setting->type->parse(value_of(setting), trimmed);
}

void gpm_setting_format(const struct gpm_setting *setting, char text[GPM_SETTING_BYTES])
{
    setting->type->format(value_of(setting), text);
}

uint64_t gpm_setting_fingerprint(size_t setting)
{
    if (setting == GPM_SETTING_JOURNAL_DIR || setting == GPM_SETTING_NVTX_TOOL)
        return 0;
    char text[GPM_SETTING_BYTES];
    gpm_setting_format(&gpm_setting_table[setting], text);
    return gpm_hash(text, strlen(text));
}

static bool is_setting(const char *name, size_t length)
{
    for (size_t i = 0; i < GPM_SETTING_COUNT; i++) {
        const char *variable = gpm_setting_table[i].variable;
        if (strlen(variable) == length && strncmp(variable, name, length) == 0)
            return true;
    }
    return false;
}

/* Not settings: the tests' variables, and those with which modules and CMake say where gprof_mpi
 * is. */
static bool is_reserved_variable(const char *entry)
{
    return gpm_starts_with_any_case(entry, GPM_SETTING_PREFIX "TEST_") ||
           gpm_starts_with_any_case(entry, GPM_SETTING_PREFIX "ROOT=") ||
           strncmp(entry, "gprof_mpi_DIR=", strlen("gprof_mpi_DIR=")) == 0;
}

static void warn_of_unknown_variables(void (*warn)(const char *format, ...))
{
    for (char **entry = environ; entry && *entry; entry++) {
        const char *name = *entry;
        size_t length = strcspn(name, "=");
        if (gpm_starts_with_any_case(name, GPM_SETTING_PREFIX) && !is_reserved_variable(name) &&
            !is_setting(name, length))
            warn("%.*s is not a setting and is ignored; gprof-mpi-run --help lists them",
                 (int)GPM_MIN(length, 80), name);
    }
}

void gpm_ignore_warning(const char *format, ...)
{
    (void)format;
}

void gpm_setting_read(size_t index, void (*warn)(const char *format, ...))
{
    const struct gpm_setting *setting = &gpm_setting_table[index];
    const char *variable = setting->variable;
    if (!getenv(variable) && aliases[index])
        variable = aliases[index];
    const char *text = getenv(variable), *problem = text ? parse(setting, text) : NULL;
    if (problem)
        warn("%s=\"%.60s\" %s; using the default", variable, text, problem);
}

/* With an explicit GPROF_MPI_TIMELINE=0, the other timeline settings draw no warning. */
static void check_timeline(void (*warn)(const char *format, ...))
{
    const char *timeline = gpm_setting_table[GPM_SETTING_TIMELINE].variable;
    for (size_t i = 0; i < GPM_SETTING_COUNT && !getenv(timeline); i++) {
        const char *variable = gpm_setting_table[i].variable;
        if (gpm_starts_with_any_case(variable, timeline) && getenv(variable))
            warn("%s has no effect without --timeline or %s=1", variable, timeline);
    }
    if (gpm_settings.timeline_end < gpm_settings.timeline_start) {
        warn("GPROF_MPI_TIMELINE_END is before GPROF_MPI_TIMELINE_START and is ignored; both "
             "count from the rank's start");
        gpm_settings.timeline_end = GPM_FOREVER;
    }
}

static void check_probes(void (*warn)(const char *format, ...))
{
    if (*gpm_settings.counters && gpm_settings.pc_sampling) {
        warn("GPROF_MPI_COUNTERS and GPROF_MPI_PC_SAMPLING need the same hardware, and both "
             "are off; make a run for each");
        *gpm_settings.counters = '\0';
        gpm_settings.pc_sampling = false;
    }
}

void gpm_settings_check_ranks(int ranks, void (*warn)(const char *format, ...))
{
    if (!gpm_settings.timeline)
        return;
    for (int rank = 0; rank < ranks; rank++)
        if (gpm_ranks_include(gpm_settings.timeline_ranks, rank))
            return;
    warn("GPROF_MPI_TIMELINE_RANKS=\"%.60s\" names no rank of this job, whose last is %d; there "
         "is no timeline",
         gpm_settings.timeline_ranks, ranks - 1);
}

void gpm_settings_read(void (*warn)(const char *format, ...))
{
    warn_of_unknown_variables(warn);
    for (size_t i = 0; i < GPM_SETTING_COUNT; i++)
        gpm_setting_read(i, warn);
    check_timeline(warn);
    check_probes(warn);
}
