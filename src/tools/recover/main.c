/* gprof-mpi-recover: makes a profile of the journals that a run has left behind. */
#include "src/base/log.h"
#include "src/base/temporary_file.h"
#include "src/config/install_paths.h"
#include "src/config/journal_location.h"
#include "src/config/output_pattern.h"
#include "src/merge/merge.h"
#include "src/tools/recover/load_journals.h"
#include "src/tools/recover/mpi_group.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: gprof-mpi-recover [-o FILE] [--run ID] [PLACE...]\n"
    "Makes a profile of the journals of a run that has died or still runs, and leaves them in\n"
    "place. For a job on several hosts, start one process on each with mpirun or srun.\n"
    "  -o, --output FILE  the profile, or a folder for it (default: recovered.ID.hdf)\n"
    "  --run ID           which run, where there are several; repeat it to join them into one\n"
    "  --list             only list the runs\n"
    "  --snapshot         for gprof-mpi watch: times run up to now, and a table of the processes\n"
    "                     takes the place of the summary or the list\n"
    "  --alone            start no MPI, even under a launcher\n"
    "A PLACE is a folder of journals or backups, or one such file. The default is\n"
    "GPROF_MPI_JOURNAL_DIR, or else /dev/shm/gprof_mpi-UID.";

static struct {
    const char *output;
    struct gpm_array runs;
    bool only_lists, is_alone, is_snapshot;
} request = {.output = ".", .runs = GPM_ARRAY_OF(uint64_t)};

static const struct gpm_transport *group;
static struct gpm_array readers = GPM_ARRAY_OF(struct gpm_journal_reader), journals;

static void add_run(const char *text)
{
    char *end;
    *(uint64_t *)gpm_or_exit(gpm_array_add(&request.runs, 1)) = strtoull(text, &end, 16);
    if (*end || end == text) {
        gpm_log("\"%s\" is not the ID of a run; --list shows them", text);
        exit(EXIT_USAGE);
    }
}

static void read_flags(int count, char **arguments)
{
    static const struct option options[] = {
        {.name = "output", .has_arg = required_argument, .val = 'o'},
        {.name = "run", .has_arg = required_argument, .val = 'r'},
        {.name = "list", .val = 'l'},
        {.name = "alone", .val = 'a'},
        {.name = "snapshot", .val = 's'},
        {.name = "help", .val = 'h'},
        {0}};
    for (int option; (option = getopt_long(count, arguments, "o:h", options, NULL)) != -1;) {
        if (option == 'o')
            request.output = optarg;
        else if (option == 'r')
            add_run(optarg);
        else if (option == 'l')
            request.only_lists = true;
        else if (option == 'a')
            request.is_alone = true;
        else if (option == 's')
            request.is_snapshot = true;
        else
            exit(option == 'h' && puts(usage) >= 0 ? EXIT_SUCCESS : EXIT_USAGE);
    }
}

static bool load_paths(char **paths)
{
    char folder[PATH_MAX];
    const char *setting = getenv("GPROF_MPI_JOURNAL_DIR");
    gpm_default_journal_folder(folder);
    if (request.is_snapshot)
        gpm_load_up_to_the_present();
    bool ok = *paths || gpm_load_journals(setting && *setting ? setting : folder, &readers);
    for (; *paths; paths++)
        ok = gpm_load_journals(*paths, &readers) && ok;
    return ok;
}

/* A path that cannot be written is left for the merge to report, so that all processes fail
 * together. */
static void choose_output_path(char output[PATH_MAX])
{
    char name[64];
    snprintf(name, sizeof name, "recovered.%016" PRIx64 ".hdf",
             ((const struct gpm_journal_info *)journals.items)->run);
    struct gpm_output_request expanded;
    bool fits = gpm_output_pattern_expand("", request.output, &expanded, gpm_log);
    if (fits)
        gpm_output_make_folders(&expanded);
    const char *wanted = fits ? expanded.path : request.output;
    bool is_folder = gpm_path_is_folder(wanted);
    gpm_path_join(is_folder ? wanted : "", is_folder ? name : wanted, output);
    char folder[PATH_MAX];
    if (gpm_path_beside(output, "", folder))
        gpm_temporary_sweep(folder, NULL, NULL);
}

static bool write_profile(void)
{
    char output[PATH_MAX] = "", writer[PATH_MAX] = GPM_WRITER;
    if (group->self == 0)
        choose_output_path(output);
    gpm_path_from_program(GPM_WRITER, writer);
    if (!request.is_snapshot)
        gpm_journal_index_report_unused(&journals, &readers, group->self);
    gpm_mpi_group_redistribute(&journals, &readers);
    struct gpm_merge merge = {.transport = group,
                              .readers = readers.items,
                              .reader_count = readers.count,
                              .run = {.ranks = gpm_journal_index_job_size(&journals),
                                      .quiet = request.is_snapshot,
                                      .is_temporary = request.is_snapshot},
                              .wall_clock = gpm_journal_index_wall_clock(&journals),
                              .writer = writer,
                              .output = output};
    if (group->self == 0 && journals.count < merge.run.ranks)
        gpm_log("found the journals of %zu of %" PRIu32 " ranks%s", journals.count, merge.run.ranks,
                group->count > 1 ? "" : "; for other hosts, start one process on each with mpirun");
    merge.is_patient = true;
    bool written = gpm_merge(&merge);
    if (!written && group->self == 0)
        gpm_log("%s", merge.error);
    return written;
}

static bool recover(void)
{
    journals = gpm_mpi_group_gather_index(&readers);
    size_t runs = gpm_journal_index_deduplicate(&journals);
    if (request.is_snapshot && group->self == 0)
        gpm_journal_index_print_processes(&journals, stdout);
    if (request.is_snapshot && request.only_lists)
        return true;
    if (request.runs.count) {
        gpm_journal_index_select_runs(&journals, &request.runs);
        runs = journals.count > 0;
    } else if (!request.only_lists) {
        runs = gpm_journal_index_drop_helpers(&journals);
    }
    if (runs == 1 && !request.only_lists)
        return write_profile();
    if (group->self != 0)
        return request.only_lists;
    if (request.only_lists) {
        gpm_journal_index_print_runs(&journals, stdout);
    } else if (runs) {
        gpm_log("there are journals of several runs; choose one with --run:");
        gpm_journal_index_print_runs(&journals, stderr);
    } else {
        gpm_log("found no journal%s", request.runs.count ? " of that run" : "");
    }
    return request.only_lists;
}

int main(int argc, char **argv)
{
    read_flags(argc, argv);
    group = gpm_mpi_group_join(!request.is_alone);
    /* With several hosts, a host may have lost its journal folder. */
    bool ok = (load_paths(argv + optind) || group->count > 1) && recover();
    fflush(stdout);
    gpm_mpi_group_leave();
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
