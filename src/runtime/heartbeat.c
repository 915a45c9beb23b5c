#include "src/runtime/heartbeat.h"

#include "src/base/clock.h"
#include "src/base/descriptors.h"
#include "src/base/signal_context.h"
#include "src/base/worker_thread.h"
#include "src/journal/journal.h"
#include "src/record/critical_sections.h"
#include "src/record/event_cost.h"
#include "src/record/mode.h"
#include "src/runtime/collector.h"
#include "src/runtime/file_merge/file_merge.h"
#include "src/runtime/journal_backup.h"
#include "src/runtime/journal_watch.h"
#include "src/runtime/leftovers.h"

static struct gpm_worker worker = {.lock = PTHREAD_MUTEX_INITIALIZER};
static int64_t backup_interval;

static void beat(void)
{
    static int64_t counted_ns;
    gpm_polls_pulse();
    gpm_journal_calibrate();
    GPM_STORE(gpm_journal_header()->alive_ticks, gpm_clock_ticks());
    GPM_RUN_STEP(tick, );
    gpm_event_cost_add_own_thread(&counted_ns);
    if (!(gpm_mode_get() & GPM_MODE_ENDED))
        gpm_event_cost_publish();
}

static void heartbeat_loop(void)
{
    const int64_t start = (int64_t)gpm_clock_ns();
    int64_t age = 0, backed_up_at = 0;
    /* The period grows with the run's age, so that a short run's narrow bins have samples too. */
    while (gpm_worker_sleep(&worker, GPM_MIN(GPM_SECOND / 50 + age / 100, GPM_SECOND))) {
        beat();
        age = (int64_t)gpm_clock_ns() - start;
        gpm_file_merge_enter_if_due(age);
        gpm_journal_watch(age);
        if (backup_interval && age - backed_up_at >= backup_interval) {
            if (!backed_up_at) /* a job that is always killed never gets to its merge */
                gpm_call_with_own_descriptors(gpm_leftovers_remove_before_backups);
            gpm_call_with_own_descriptors(gpm_backup_while_running);
            backed_up_at = age;
        }
    }
}

void gpm_heartbeat_start(void)
{
    backup_interval = gpm_backup_interval();
    gpm_file_merge_enter_if_due(0);
    gpm_worker_start(&worker, heartbeat_loop);
}

void gpm_heartbeat_stop(void)
{
    /* The heartbeat may be waiting for a lock that the interrupted code holds, or for malloc's. */
    if (!gpm_is_in_critical_section())
        gpm_worker_stop(&worker, gpm_may_be_in_signal_handler() ? 2 * GPM_SECOND : 0);
    __atomic_store_n(&gpm_journal_header()->has_stopped, 1, __ATOMIC_SEQ_CST);
}
