/* The parts of the core that have a row in /collectors and take the collectors' steps. */
#include "src/config/settings.h"
#include "src/record/event_cost.h"
#include "src/record/poll_sampling.h"
#include "src/record/timeline.h"
#include "src/runtime/collector.h"
#include "src/runtime/host_usage.h"

static void start_recorder(void)
{
    gpm_host_start();
    gpm_event_cost_start();
    if (gpm_settings.budget > 0)
        gpm_polls_allow_sampling();
    gpm_status_set(&gpm_recorder_status, GPM_ACTIVE, NULL);
}

const struct gpm_collector gpm_recorder_collector = {
    .name = "recorder",
    .provides = GPM_PROVIDES_CALL_TREE,
    .status = &gpm_recorder_status,
    .start = start_recorder,
    .rank_known = gpm_host_record_placement,
    .tick = gpm_host_sample,
};

const struct gpm_collector gpm_timeline_collector = {
    .name = "timeline",
    .provides = GPM_PROVIDES_TIMELINE,
    .status = &gpm_timeline_status,
    .start = gpm_timeline_select,
    .rank_known = gpm_timeline_select,
};
