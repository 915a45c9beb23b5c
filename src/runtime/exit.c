#include "src/runtime/exit.h"

#include "src/base/clock.h"
#include "src/base/errno_guard.h"
#include "src/base/isolation.h"
#include "src/base/log.h"
#include "src/base/signal_context.h"
#include "src/config/install_paths.h"
#include "src/config/launcher_env.h"
#include "src/config/settings.h"
#include "src/journal/journal.h"
#include "src/journal/warnings.h"
#include "src/merge/merge.h"
#include "src/record/critical_sections.h"
#include "src/runtime/collector.h"
#include "src/runtime/eventless_run.h"
#include "src/runtime/file_merge/file_merge.h"
#include "src/runtime/heartbeat.h"
#include "src/runtime/journal_backup.h"
#include "src/runtime/leftovers.h"
#include "src/runtime/lifecycle.h"
#include "src/runtime/no_profile_notice.h"
#include "src/runtime/output_path.h"
#include "src/runtime/process_info.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char merge_is_off[] = "GPROF_MPI_MERGE is off";
static bool has_ended, has_joined_file_merge;
static int exit_status;

static void stop_heartbeat(void)
{
    if (gpm_is_started())
        gpm_heartbeat_stop();
}

/* For a run that ends with no profile. Rank 0 prints the command that recovers one. */
static void keep_journal(bool is_rank_zero, const char *reason)
{
    static char folder[PATH_MAX];
    int error = ENOMEM;
    stop_heartbeat();
    const char *journal = gpm_is_started() ? gpm_backup_at_end(&error) : NULL;
    /* One rank of each host reports a lost journal: the clean-up that removed journals may not have
     * run on the host of rank 0. */
    if (journal && gpm_journal_is_lost() && (is_rank_zero || gpm_launcher_is_first_on_host()))
        gpm_log("something removed the journal of rank %d during the run; it is saved as %s",
                gpm_journal_header()->rank, journal);
    if (!is_rank_zero)
        return;
    bool was_saved = journal && (gpm_journal_is_lost() || gpm_journal_growth_error());
    if (!journal || !gpm_path_beside(journal, "", folder))
        gpm_log("%s, and there is no journal to recover: %s", reason, strerror(error));
    else if (was_saved && access(gpm_journal_folder(), F_OK) == 0) /* for the other ranks' */
        gpm_advise_recovery(reason, gpm_journal_folder(), folder);
    else
        gpm_advise_recovery(reason, folder, NULL);
}

static void remove_journal(void)
{
    gpm_journal_remove_file();
    gpm_backup_remove();
}

static bool open_own_journal(struct gpm_journal_reader *reader)
{
    return gpm_is_started() &&
           !gpm_reader_open(reader, gpm_journal_base, GPM_LOAD(gpm_journal_header()->used));
}

static uint32_t size_of_job(void)
{
    return (uint32_t)GPM_MAX(gpm_journal_header()->ranks, gpm_journal_header()->rank + 1);
}

static void merge_own_journal(const struct gpm_transport *transport)
{
    bool is_root = !transport || transport->self == 0;
    char writer[PATH_MAX] = "";
    struct gpm_journal_reader reader;
    struct gpm_merge merge = {
        .transport = transport,
        .readers = &reader,
        .run = {.ranks = transport ? (uint32_t)transport->count : size_of_job(),
                .complete = true,
                .quiet = gpm_settings.quiet,
                .merge_start_ns = (int64_t)gpm_clock_ns()},
        .writer = writer,
        .output = is_root ? gpm_output_path() : NULL,
    };
    gpm_path_beside(gpm_process.library, GPM_WRITER, writer);
    stop_heartbeat();
    if (is_root) {
        merge.run.is_private = gpm_output_is_in_temporary_folder(merge.output);
        gpm_leftovers_remove_beside(merge.output);
    }
    merge.reader_count = open_own_journal(&reader);
    bool written = gpm_merge(&merge);
    if (merge.reader_count)
        gpm_reader_close(&reader);
    if (written && merge.reader_count)
        remove_journal();
    else if (!written)
        keep_journal(is_root, merge.error);
}

void gpm_finish_job(int rank, const char *(*connect)(struct gpm_transport *transport))
{
    has_ended = true;
    gpm_end();
    struct gpm_transport transport;
    const char *problem = gpm_settings.merge ? connect(&transport) : merge_is_off;
    if (problem)
        keep_journal(rank == 0, problem);
    else
        merge_own_journal(&transport);
    gpm_file_merge_leave(0); /* it may have entered before it loaded MPI */
}

void gpm_file_merge_join(void)
{
    GPM_PRESERVE_ERRNO;
    has_joined_file_merge = true;
    gpm_file_merge_enter();
}

/* A rank that cannot reach the others writes a partial profile of itself. */
static void merge_without_mpi(unsigned other_ranks)
{
    int error = gpm_file_merge_has_peers() ? gpm_file_merge_hand_in() : 0;
    if (error)
        gpm_log(
            "rank %d cannot put its journal beside the output: %s; it writes a profile of its own",
            gpm_journal_header()->rank, strerror(error));
    if (gpm_file_merge_has_peers() && !error)
        remove_journal();
    gpm_file_merge_leave(other_ranks);
    if (!gpm_file_merge_has_peers() || error)
        merge_own_journal(NULL);
}

void gpm_finish_without_mpi(void)
{
    has_ended = true;
    gpm_heartbeat_stop();
    merge_without_mpi(has_joined_file_merge ? GPM_OTHERS_HAVE_ENTERED : 0);
}

static bool is_worth_a_profile(void)
{
    for (const struct gpm_collector *const *each = gpm_collectors; *each; each++) {
        enum gpm_state state = gpm_status_get((*each)->status);
        if ((*each)->makes_profile && (state == GPM_ACTIVE || state == GPM_PARTIAL))
            return true;
    }
    struct gpm_journal_reader reader;
    return !open_own_journal(&reader) || gpm_reader_is_worth_a_profile(&reader);
}

static const char *find_obstacle(void)
{
    const char *obstacle = NULL;
    for (const struct gpm_collector *const *each = gpm_collectors; *each && !obstacle; each++)
        if ((*each)->exiting)
            obstacle = (*each)->exiting();
    return obstacle;
}

/* A rank that exits with another status has failed, and its launcher must hear of that at once. */
static void finish_without_finalize(const char *obstacle)
{
    bool may_merge = exit_status == 0 && gpm_settings.merge;
    if (may_merge && !gpm_file_merge_has_peers())
        merge_own_journal(NULL);
    else if (!may_merge || !gpm_file_merge_if_all_exit())
        keep_journal(gpm_journal_header()->rank == 0, obstacle);
}

static const char *exit_obstacle;

/* Other ranks may be gone, so nothing here communicates. */
static void finish_process(void)
{
    const char *obstacle = exit_obstacle;
    if (!gpm_end())
        return;
    gpm_heartbeat_stop();
    bool is_rank_zero = gpm_journal_header()->rank == 0;
    bool is_worth = is_worth_a_profile();
    /* The other ranks of a job that merges over MPI do not look for a journal in files. */
    bool expects_mpi_merge = obstacle && gpm_process.has_mpi_rank && !has_joined_file_merge;
    if (is_worth && (expects_mpi_merge || !gpm_settings.merge)) {
        if (expects_mpi_merge)
            finish_without_finalize(obstacle);
        else
            keep_journal(is_rank_zero, merge_is_off);
        gpm_file_merge_leave(0);
        return;
    }
    if (is_rank_zero && obstacle)
        gpm_log("%s", obstacle);
    if (is_worth) {
        merge_without_mpi(GPM_OTHERS_MAY_BE_DEAD |
                          (gpm_process.has_mpi_rank ? GPM_OTHERS_HAVE_ENTERED : 0));
    } else {
        gpm_no_profile_notice_discard();
        remove_journal();
        gpm_file_merge_leave(GPM_OTHERS_MAY_BE_DEAD);
    }
}

/* The interrupted code may hold a lock of ours, or malloc's. So nothing here takes one. */
static void finish_in_signal_handler(void)
{
    gpm_warnings_bypass_journal();
    keep_journal(gpm_journal_header()->rank == 0, "the program ended in a signal handler");
}

static void finish_at_exit(int status, void *unused)
{
    (void)unused;
    exit_status = status;
    if (has_ended || gpm_is_forked())
        return;
    bool is_in_handler =
        gpm_is_started() && (gpm_is_in_critical_section() || gpm_may_exit_from_signal_handler());
    if (is_in_handler) {
        gpm_call_isolated(finish_in_signal_handler);
        return;
    }
    if (gpm_samples_deserve_profile())
        gpm_call_isolated(gpm_keep_samples);
    exit_obstacle = find_obstacle();
    if (gpm_is_started())
        gpm_call_isolated(finish_process);
}

/* Other libraries' destructors may yet call MPI_Finalize. A handler that is registered from a
 * destructor runs after all of them. */
__attribute__((destructor)) static void on_unload(void)
{
    if (gpm_is_enabled())
        on_exit(finish_at_exit, NULL);
}
