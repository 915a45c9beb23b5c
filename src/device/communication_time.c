#include "src/device/communication_time.h"

#include "src/base/compiler.h"

static struct gpm_interval_union communication, other_work;
static bool has_communicated;

void gpm_communication_add(const struct gpm_interval_union *all, struct gpm_interval interval,
                           bool communicates)
{
    if (communicates && !has_communicated) {
        has_communicated = true;
        other_work = *all;
    }
    if (has_communicated)
        gpm_interval_union_add(communicates ? &communication : &other_work, interval);
}

void gpm_communication_publish(struct gpm_ranks_row *rank, double unrecorded_ns)
{
    if (!has_communicated) {
        rank->gpu_communication_ns = (int64_t)unrecorded_ns;
        rank->gpu_exposed_ns = unrecorded_ns > 0 ? GPM_UNKNOWN : 0;
        return;
    }
    const int64_t recorded_ns = (int64_t)gpm_interval_union_length(&communication);
    const int64_t beyond_work_ns = rank->gpu_ns - (int64_t)gpm_interval_union_length(&other_work);
    const int64_t exposed_ns = GPM_MIN(GPM_MAX(beyond_work_ns, 0), recorded_ns);
    const double exposed_share = recorded_ns ? (double)exposed_ns / (double)recorded_ns : 1;
    rank->gpu_communication_ns = recorded_ns + (int64_t)unrecorded_ns;
    rank->gpu_exposed_ns = exposed_ns + (int64_t)(exposed_share * unrecorded_ns);
}
