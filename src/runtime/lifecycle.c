#include "src/runtime/lifecycle.h"

#include "src/base/clock.h"
#include "src/base/descriptors.h"
#include "src/base/errno_guard.h"
#include "src/base/isolation.h"
#include "src/base/log.h"
#include "src/base/path.h"
#include "src/base/signal_context.h"
#include "src/config/journal_location.h"
#include "src/config/launcher_env.h"
#include "src/config/settings.h"
#include "src/config/tool_injection.h"
#include "src/journal/directory.h"
#include "src/journal/journal.h"
#include "src/journal/shared_rows.h"
#include "src/journal/strings.h"
#include "src/journal/warnings.h"
#include "src/record/call_tree.h"
#include "src/record/critical_sections.h"
#include "src/record/event_cost.h"
#include "src/record/mode.h"
#include "src/runtime/asan_link_order.h"
#include "src/runtime/collector.h"
#include "src/runtime/heartbeat.h"
#include "src/runtime/host_usage.h"
#include "src/runtime/journal_watch.h"
#include "src/runtime/msan_bypass.h"
#include "src/runtime/no_profile_notice.h"
#include "src/runtime/output_path.h"
#include "src/runtime/process_info.h"
#include "src/runtime/writer_preflight.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

static pthread_once_t load_once = PTHREAD_ONCE_INIT, start_once = PTHREAD_ONCE_INIT;
static bool has_tried_start, started, forked, ended;
static gpm_ref interrupted_text; /* made early, since no lock can be taken when it is needed */

static bool is_wanted(void)
{
    GPM_PRESERVE_ERRNO;
    gpm_asan_reveal_library();
    gpm_stderr_is_original(); /* takes note of it, if no constructor has yet */
    gpm_setting_read(GPM_SETTING_ENABLE, gpm_ignore_warning);
    if (gpm_settings.enable && !gpm_is_leftover_injection(gpm_process_loaded_path()))
        return true;
    /* NVTX may still load us in place of this tool. */
    gpm_setting_read(GPM_SETTING_NVTX_TOOL, gpm_ignore_warning);
    return false;
}

bool gpm_is_enabled(void)
{
    static enum { UNDECIDED, ENABLED, DISABLED } decision;
    if (GPM_LOAD(decision) == UNDECIDED)
        GPM_STORE(decision, is_wanted() ? ENABLED : DISABLED);
    return GPM_LOAD(decision) == ENABLED;
}

static void load_collectors(void)
{
    /* A shell has no use for the collectors' variables, and they would outlast its LD_PRELOAD. */
    if (!gpm_is_enabled() || gpm_process_is_shell())
        return;
    for (const struct gpm_collector *const *each = gpm_collectors; *each; each++)
        if ((*each)->load)
            (*each)->load();
}

static void load(void)
{
    gpm_msan_bypass_interceptors();
    if (!gpm_is_enabled())
        return;
    gpm_clock_start();
    gpm_process_init();
    gpm_no_profile_notice_load();
    load_collectors();
}

void gpm_load(void)
{
    GPM_PRESERVE_ERRNO;
    pthread_once(&load_once, load);
}

/* The constructor of another tool may have changed the collectors' variables since gpm_load. */
__attribute__((constructor)) static void on_load(void)
{
    GPM_PRESERVE_ERRNO;
    gpm_load();
    if (!gpm_is_started())
        load_collectors();
}

/* The child shares the parent's journal, and may have inherited any lock held. */
static void on_fork_in_child(void)
{
    forked = true;
    gpm_this_thread = NULL;
}

static bool register_collectors(void)
{
    for (const struct gpm_collector *const *each = gpm_collectors; *each; each++) {
        const struct gpm_collector *collector = *each;
        if (collector->thread_slot)
            gpm_thread_reserve(collector->thread_slot);
        if ((!collector->is_wanted || collector->is_wanted()) &&
            !gpm_status_open(collector->status, collector->name, collector->provides))
            return false;
    }
    return true;
}

static bool open_journal(void)
{
    char folder[PATH_MAX];
    bool is_default = !*gpm_settings.journal_dir;
    int error = 0;
    if (is_default)
        gpm_default_journal_folder(folder);
    else if (!gpm_path_join(gpm_process.folder, gpm_settings.journal_dir, folder))
        error = ENAMETOOLONG;
    if (!error)
        error = gpm_prepare_journal_folder(folder, is_default);
    if (!gpm_journal_open(error ? NULL : folder) || !register_collectors() ||
        !gpm_process_describe())
        return false;
    if (error || !gpm_journal_file(&error))
        gpm_warn("cannot keep a journal in %.500s: %s; a run that is killed will leave nothing",
                 folder, strerror(error));
    else if (gpm_launcher_is_first_on_host())
        gpm_journal_folder_clean(folder);
    return true;
}

static void record_settings(void)
{
    char text[GPM_SETTING_BYTES];
    for (size_t i = 0; i < GPM_SETTING_COUNT; i++) {
        gpm_setting_format(&gpm_setting_table[i], text);
        gpm_metadata(gpm_setting_table[i].variable, text);
    }
}

static void start(void)
{
    gpm_load();
    gpm_no_profile_notice_start();
    /* The settings say where the journal is, and complaints about them go into the journal. */
    gpm_settings_read(gpm_ignore_warning);
    if (pthread_atfork(NULL, NULL, on_fork_in_child) != 0 || !open_journal()) {
        gpm_log("cannot start: %s; this process is not profiled", strerror(errno));
        return;
    }
    gpm_settings_read(gpm_warn);
    record_settings();
    interrupted_text = gpm_text("a signal handler ended the run in the midst of an event; its own "
                                "events and the last GPU records are missing");

    gpm_output_start();
    gpm_descriptors_grow_table(); /* before our threads and MPI's */
    GPM_RUN_STEP(start, );
    /* With several ranks the preflight waits for gpm_set_rank; here its time would look like
     * imbalance. */
    if (gpm_journal_header()->ranks == 1)
        gpm_writer_preflight();
    gpm_heartbeat_start();
    GPM_STORE(started, true);
}

static void start_if_first(void)
{
    pthread_once(&start_once, start);
    GPM_STORE(has_tried_start, true);
}

bool gpm_start(void)
{
    if (!forked && !GPM_LOAD(has_tried_start) && !GPM_LOAD(started) && gpm_is_enabled()) {
        GPM_DEFER_SIGNALS;
        gpm_call_isolated(start_if_first);
    }
    return gpm_is_started();
}

bool gpm_is_started(void)
{
    return GPM_LOAD(started) && !forked;
}

bool gpm_is_forked(void)
{
    return forked;
}

void gpm_set_rank(int rank, int ranks)
{
    gpm_no_profile_notice_cancel();
    gpm_process_set_rank(rank, ranks);
    gpm_settings_check_ranks(ranks, gpm_warn);
    GPM_RUN_STEP(rank_known, );
    gpm_writer_preflight();
}

static void end_collectors(void)
{
    /* Only now is it sure that a program without MPI has no more ranks. */
    gpm_settings_check_ranks(gpm_journal_header()->ranks, gpm_warn);
    GPM_RUN_STEP(end, );
    gpm_host_end();
    gpm_journal_warn_if_outgrown();
    if (!gpm_stderr_is_original() && gpm_journal_header()->rank == 0 && !gpm_settings.quiet)
        gpm_warn("the program closed or replaced its stderr, so nothing more was printed there");
}

/* The journal is whole at every moment, so it can be merged as it is. */
static void end_without_locks(void)
{
    gpm_warnings_bypass_journal();
    GPM_STORE(gpm_recorder_status.row->reason, interrupted_text);
    GPM_STORE(gpm_recorder_status.row->state, GPM_PARTIAL);
}

bool gpm_end(void)
{
    if (!gpm_is_started() || __atomic_exchange_n(&ended, true, __ATOMIC_ACQ_REL))
        return false;
    if (gpm_this_thread && !gpm_is_in_critical_section())
        gpm_close_left_calls(gpm_this_thread, GPM_REGION, GPM_RETURN_SLOT);
    gpm_mode_set(GPM_MODE_ENDED, true);
    uint64_t end_ticks = gpm_clock_ticks(); /* excludes the collectors' `end` steps */
    if (gpm_is_in_critical_section())
        end_without_locks();
    else
        end_collectors();
    gpm_mode_set(GPM_MODE_TIMELINE, false);
    gpm_journal_calibrate();
    gpm_event_cost_add_ticks((int64_t)(gpm_clock_ticks() - end_ticks));
    gpm_event_cost_publish();
    gpm_journal_header()->end_ticks = end_ticks;
    return true;
}

void gpm_report_late_kernel(void)
{
    static bool has_reported;
    if (gpm_journal_header()->rank == 0 &&
        !__atomic_exchange_n(&has_reported, true, __ATOMIC_RELAXED))
        gpm_log("kernels ran after MPI_Finalize, where the profile ends; they are not in it");
}
