/* gprof-mpi-run --check: tries each part on this host, and says what to do about any that fails. */
#include "src/base/log.h"
#include "src/base/path.h"
#include "src/config/launcher_env.h"
#include "src/config/settings.h"
#include "src/tools/check/directory_checks.h"
#include "src/tools/check/print.h"
#include "src/tools/check/trial_programs.h"
#include "src/tools/check/trial_runner.h"
#include "src/tools/own_mpi.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* What --check prints about a collector. */
struct collector {
    const char *name, *success, *remedy;
    enum gpm_verdict verdict_on_failure; /* GPM_ABSENT for one that not every GPU supports */
};

static const struct collector
    kokkos = {.name = "kokkos",
              .success = "recorded a kernel",
              .remedy = "unset KOKKOS_TOOLS_LIBS and KOKKOS_PROFILE_LIBRARY, or correct them",
              .verdict_on_failure = GPM_FAILED},
    nvtx = {.name = "nvtx",
            .success = "recorded a range",
            .remedy = "unset NVTX_INJECTION64_PATH and GPROF_MPI_NVTX_TOOL, or correct them",
            .verdict_on_failure = GPM_FAILED},
    cupti = {.name = "cupti",
             .success = "recorded a memset on the GPU",
             .remedy = "build with --with-cuda for a toolkit that this host's driver supports, and "
                       "run under no other GPU profiler",
             .verdict_on_failure = GPM_FAILED},
    uvm = {.name = "uvm",
           .success = "the counters switch on",
           .remedy = "none is needed: all but unified-memory transfers is recorded",
           .verdict_on_failure = GPM_ABSENT},
    nvml = {.name = "nvml",
            .success = "read the GPU's clocks",
            .remedy = "none is needed: all but the GPU's clocks, power and heat is recorded",
            .verdict_on_failure = GPM_ABSENT},
    counters = {.name = "counters",
                .success = "read the counters of a kernel",
                .remedy = "mend that, or leave out --counters: all else is recorded",
                .verdict_on_failure = GPM_FAILED},
    pc_sampling = {.name = "pc_sampling",
                   .success = "sampled a kernel",
                   .remedy = "mend that, or leave out --pc-sampling: all else is recorded",
                   .verdict_on_failure = GPM_FAILED};

static const struct gpm_collectors_row *collector_row(const struct gpm_trial *trial,
                                                      const char *name)
{
    const struct gpm_collectors_row *row = NULL;
    while ((row = gpm_trial_next_row(trial, GPM_TABLE_collectors, row)))
        if (strcmp(gpm_trial_text(trial, row->name), name) == 0)
            break;
    return row;
}

static const char *metadata(const struct gpm_trial *trial, const char *key)
{
    const struct gpm_metadata_row *row = NULL;
    while ((row = gpm_trial_next_row(trial, GPM_TABLE_metadata, row)))
        if (strcmp(gpm_trial_text(trial, row->key), key) == 0)
            return gpm_trial_text(trial, row->value);
    return "";
}

/* Returns whether the collector works: it must say so, and the journal must have its data. */
static bool report_collector(const struct collector *collector, const struct gpm_trial *trial,
                             bool has_recorded)
{
    const struct gpm_collectors_row *row =
        *trial->cause ? NULL : collector_row(trial, collector->name);
    const char *reason = row ? gpm_trial_text(trial, row->reason) : trial->cause;
    if (row && row->state == GPM_ACTIVE && has_recorded) {
        gpm_print_verdict(GPM_WORKS, collector->name, "%s", collector->success);
        return true;
    }
    if (row && row->state == GPM_DISABLED) {
        gpm_print_verdict(GPM_OFF, collector->name, "%s", reason);
        return false;
    }
    gpm_print_verdict(collector->verdict_on_failure, collector->name, "%s",
                      *reason ? reason : "it recorded nothing");
    gpm_print_remedy(collector->remedy);
    return false;
}

/* Some settings, such as a filter's file, are judged only when their collector starts. */
static void check_annotations(const struct collector *collector, enum gpm_kind kind)
{
    struct gpm_trial trial = gpm_trial_run(collector->name);
    report_collector(collector, &trial, !*trial.cause && gpm_trial_has_node(&trial, kind));
    const struct gpm_warnings_row *row = NULL;
    while (!*trial.cause && (row = gpm_trial_next_row(&trial, GPM_TABLE_warnings, row)))
        gpm_print_settings_error("%s", gpm_trial_text(&trial, row->text));
}

/* For counters or PC sampling. The tasks of a host take turns, since only one process at a time can
 * collect either on a GPU. */
static void check_probe(const struct collector *collector, enum gpm_table table)
{
    unsetenv("GPROF_MPI_KERNEL_FILTER");
    unsetenv("KOKKOSP_KERNEL_FILTER");
    gpm_lock_host_until_exit();
    struct gpm_trial trial = gpm_trial_run("kernels");
    report_collector(collector, &trial, !*trial.cause && gpm_trial_next_row(&trial, table, NULL));
}

static void check_gpu(void)
{
    if (!gpm_settings.gpu) {
        gpm_print_verdict(GPM_OFF, cupti.name, "GPROF_MPI_GPU is off");
        return;
    }
    struct gpm_trial trial = gpm_trial_run("cuda");
    if (trial.status == GPM_EXIT_NO_GPU) {
        gpm_print_verdict(GPM_ABSENT, cupti.name, "%s", trial.cause);
        gpm_print_remedy("for a GPU program, check again in a job that has a GPU");
    } else if (report_collector(&cupti, &trial,
                                !*trial.cause && gpm_trial_has_node(&trial, GPM_GPU_MEMSET))) {
        report_collector(&uvm, &trial, true);
        report_collector(&nvml, &trial, true);
        if (gpm_settings.pc_sampling)
            check_probe(&pc_sampling, GPM_TABLE_pc_samples);
        else if (*gpm_settings.counters)
            check_probe(&counters, GPM_TABLE_counters);
    }
}

static void check_mpi(int launched_tasks)
{
    if (!gpm_has_own_mpi()) {
        gpm_print_verdict(GPM_ABSENT, "mpi", "gprof_mpi was built without MPI");
        gpm_print_remedy("for a program's MPI calls, build again with that MPI");
        return;
    }
    struct gpm_trial trial = gpm_trial_run("mpi");
    /* A wheel has plug-ins for MPIs that its host need not have. */
    char launcher[PATH_MAX];
    if (launched_tasks <= 1 && strncmp(trial.cause, "libmpi", strlen("libmpi")) == 0 &&
        !gpm_path_find_program("", "mpiexec", launcher)) {
        gpm_print_verdict(GPM_ABSENT, "mpi", "there is no MPI here");
        gpm_print_remedy("for an MPI program, load its MPI and check again");
        return;
    }
    const struct gpm_collectors_row *row = *trial.cause ? NULL : collector_row(&trial, "mpi");
    if (row && row->state != GPM_ACTIVE) {
        const char *reason = gpm_trial_text(&trial, row->reason);
        gpm_print_verdict(GPM_FAILED, "mpi", "%s", *reason ? reason : "no call reached a wrapper");
        gpm_print_remedy("load the MPI that gprof_mpi was built with, and take other MPI "
                         "libraries and tools out of LD_PRELOAD");
        return;
    }

    int ranks = *trial.cause ? 0 : trial.journal.header.ranks;
    if (ranks >= launched_tasks) {
        gpm_print_verdict(GPM_WORKS, "mpi", "%s, on %d rank%s", metadata(&trial, "mpi.library"),
                          ranks, ranks == 1 ? "" : "s");
        return;
    }
    if (ranks)
        gpm_print_verdict(GPM_FAILED, "mpi", "%d tasks were started, but MPI sees %d",
                          launched_tasks, ranks);
    else
        gpm_print_verdict(GPM_FAILED, "mpi", "%s", trial.cause);
    gpm_print_remedy("load the MPI that gprof_mpi was built with, and use its mpirun, or srun with "
                     "the --mpi=pmix or --mpi=pmi2 that it needs");
}

static void check_writer(const char *folder)
{
    struct gpm_trial trial = gpm_trial_write_profile(folder);
    if (!*trial.cause) {
        gpm_print_verdict(GPM_WORKS, "writer", "wrote a profile%s", folder ? " there" : "");
        return;
    }
    gpm_print_verdict(GPM_FAILED, "writer", "%s", trial.cause);
    gpm_print_remedy("if a file or library is missing, build again with an HDF5 that this host can "
                     "see (--with-hdf5); else make room in the output folder");
}

/* Returns the number of tasks that the launcher says it started; 0 if the library does not work. */
static int check_library(void)
{
    struct gpm_trial trial = gpm_trial_run("region");
    if (!*trial.cause) {
        gpm_print_verdict(GPM_WORKS, "library", "recorded a region");
        return gpm_launcher_size();
    }
    gpm_print_verdict(GPM_FAILED, "library", "%s", trial.cause);
    gpm_print_remedy("load the modules that gprof_mpi was built with, or build it again here");
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], GPM_TRIAL_FLAG) == 0) {
        gpm_trial_program_main(argv[2]);
        return 0;
    }
    if (argc != 2) {
        gpm_log("gprof-mpi-check is run by gprof-mpi-run --check");
        return 2;
    }
    if (!gpm_trial_runner_init(argv[1])) {
        gpm_log("cannot make a scratch folder: %s; set TMPDIR", strerror(errno));
        return 1;
    }
    signal(SIGXFSZ, SIG_IGN);
    gpm_print_begin();
    gpm_settings_read(gpm_print_settings_error);
    int launched_tasks = check_library();
    gpm_check_journal_folder();
    char folder[PATH_MAX];
    bool has_folder = gpm_check_output_folder(folder);
    if (launched_tasks) {
        check_writer(has_folder ? folder : NULL);
        check_mpi(launched_tasks);
        check_annotations(&kokkos, GPM_KOKKOS_FOR);
        check_annotations(&nvtx, GPM_NVTX);
        check_gpu();
    }
    return gpm_print_end();
}
