#include "mpi/job/init.h"

#include "mpi/accounting/live_comms.h"
#include "mpi/accounting/pending_requests.h"
#include "mpi/job/clock_sync.h"
#include "mpi/job/finalize.h"
#include "mpi/job/participation.h"
#include "mpi/library/version.h"
#include "mpi/library/world_group.h"
#include "src/base/errno_guard.h"
#include "src/base/isolation.h"
#include "src/base/log.h"
#include "src/config/settings.h"
#include "src/journal/shared_rows.h"
#include "src/journal/warnings.h"
#include "src/runtime/exit.h"
#include "src/runtime/lifecycle.h"
#include "src/runtime/link_anchor.h"

#include <unistd.h>

static bool init_was_wrapped, init_was_seen;

/* Puts the time bins of all ranks on one axis, which starts with the rank that started first. The
 * ranks have just left a reduction, at nearly the same moment, so the differences between their
 * ages are the differences between their starts. */
static void align_bins(void)
{
    int64_t age = gpm_is_started() ? gpm_bins_axis_ns(gpm_clock_ticks()) : 0, oldest;
    if (PMPI_Allreduce(&age, &oldest, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD) == MPI_SUCCESS &&
        gpm_is_started())
        GPM_STORE(gpm_journal_header()->start_ns, oldest - age);
}

/* One bitwise-or reduction broadcasts rank 0's run id and finds the settings that differ: those
 * with a bit that is set on one rank and clear on another. */
static void agree_on_run_and_settings(int rank)
{
    struct {
        uint64_t run, set[GPM_SETTING_COUNT], clear[GPM_SETTING_COUNT];
    } mine = {0}, all;
    if (rank == 0)
        mine.run = gpm_hash((uint64_t[]){gpm_clock_ticks(), (uint64_t)getpid()}, 16);
    for (size_t i = 0; i < GPM_SETTING_COUNT; i++) {
        mine.set[i] = gpm_setting_fingerprint(i);
        mine.clear[i] = ~mine.set[i];
    }
    if (PMPI_Allreduce(&mine, &all, sizeof all / 8, MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD) !=
        MPI_SUCCESS)
        return;
    align_bins();
    if (gpm_settings.barrier && !(all.set[GPM_SETTING_BARRIER] & all.clear[GPM_SETTING_BARRIER]))
        gpm_barrier_tag = GPM_TAG_BARRIERED;
    if (gpm_settings.timeline || all.set[GPM_SETTING_TIMELINE] & all.clear[GPM_SETTING_TIMELINE])
        gpm_clocks_align_first();
    if (!gpm_is_started())
        return;
    gpm_journal_header()->run = all.run;
    for (size_t i = 0; i < GPM_SETTING_COUNT && rank == 0; i++)
        if (all.set[i] & all.clear[i])
            gpm_warn("%s differs between ranks; %s", gpm_setting_table[i].variable,
                     i == GPM_SETTING_BARRIER ? "using the default" : "each uses its own");
}

static void describe_rank(int rank, int ranks)
{
    gpm_metadata("mpi.library", gpm_mpi_version());
    if (init_was_wrapped || gpm_was_loaded_before_main())
        gpm_status_set(&gpm_mpi_status, GPM_ACTIVE, NULL);
    else
        gpm_status_set(&gpm_mpi_status, GPM_PARTIAL,
                       "MPI_Init came first, and the calls before gprof_mpi was loaded are "
                       "missing; preload it");
    struct gpm_thread *thread = gpm_thread();
    if (thread)
        gpm_thread_make_main(thread);
    gpm_set_rank(rank, ranks);
}

/* Without the other ranks, there is nothing to agree on and no barrier to add. */
static void start_without_collectives(void)
{
    const char *cause =
        gpm_settings.merge ? "not all ranks are known to take part" : "GPROF_MPI_MERGE is off";
    gpm_participation_warn();
    if (gpm_settings.barrier)
        gpm_warn("GPROF_MPI_BARRIER is ignored, since %s", cause);
    if (!gpm_settings.merge)
        return;
    if (gpm_settings.timeline)
        gpm_warn("the ranks' timelines are aligned only by their hosts' clocks, since %s", cause);
    /* A rank whose MPI_Init bypassed the wrapper gets here only in MPI_Finalize. */
    if (gpm_is_started() && init_was_wrapped)
        gpm_file_merge_join();
}

void gpm_before_mpi_init(void)
{
    if (init_was_wrapped)
        return;
    init_was_wrapped = true;
    GPM_PRESERVE_ERRNO;
    gpm_start();
    if (gpm_is_forked())
        gpm_log("process %d is not profiled: it was forked after the profiler had started in its "
                "parent, and then called MPI_Init",
                (int)getpid());
    else
        gpm_call_isolated(gpm_participation_prepare);
}

/* A rank that cannot record still takes part, so that the others can merge over MPI. */
static void join_job(void)
{
    int rank = 0, ranks = 1, level = MPI_THREAD_MULTIPLE;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    PMPI_Query_thread(&level);
    gpm_comm_created(MPI_COMM_SELF);
    gpm_waits_calibrate();
    GPM_STORE(gpm_waitall_minds_statuses, !gpm_mpi_is_open_mpi_before_5());
    if (level != MPI_THREAD_MULTIPLE && !gpm_has_sessions())
        gpm_mpi_is_serialized = true;
    /* First, since the others wait only briefly, and describe_rank starts a process on rank 0. */
    const bool all_take_part = gpm_all_ranks_take_part(rank, ranks);
    if (gpm_is_started())
        describe_rank(rank, ranks);
    if (all_take_part) {
        agree_on_run_and_settings(rank);
        gpm_participation_clean_up();
    } else {
        start_without_collectives();
    }
    gpm_register_finalize_callback(all_take_part);
}

void gpm_on_mpi_init(void)
{
    if (init_was_seen || gpm_is_forked())
        return;
    init_was_seen = true;
    gpm_call_isolated(join_job);
}

bool gpm_mpi_init_was_seen(void)
{
    return init_was_seen;
}

void gpm_on_mpi_finalize(struct gpm_call *call)
{
    if (call->node) {
        call->node->untimed += call->node->opened != GPM_OPEN_UNMEASURED;
        call->node->opened = GPM_OPEN_UNMEASURED;
    }
    int is_initialized = 0, is_finalized = 0;
    PMPI_Initialized(&is_initialized);
    PMPI_Finalized(&is_finalized);
    if (is_initialized && !is_finalized)
        gpm_on_mpi_init(); /* in case MPI was started by PMPI_Init */
    gpm_before_mpi_finalize();
}

#ifdef MPI_SESSION_NULL
void gpm_on_session_init(MPI_Session session)
{
    gpm_world_add_session(session);
    gpm_call_isolated(gpm_waits_calibrate);
    gpm_mpi_is_serialized = false; /* a session has a thread level of its own */
    gpm_status_set(&gpm_mpi_status, GPM_ACTIVE, NULL);
    if (!init_was_seen && gpm_is_started()) /* sessions have no end that all ranks share */
        gpm_call_isolated(gpm_file_merge_join);
}
#endif

void gpm_on_pcontrol(int level)
{
    if (level == 0)
        gpm_pause();
    else if (level == 1)
        gpm_mode_set(GPM_MODE_PAUSED, false);
}
