#include "src/tools/recover/live_journal.h"

#include "src/base/clock.h"
#include "src/base/timeout.h"

#include <errno.h>
#include <signal.h>

static const double longest_heartbeat_gap_ns = 3.0 * GPM_SECOND;

/* Ticks count from a host's boot, so a recent heartbeat by our own clock shows that the host is
 * this one. */
uint64_t gpm_live_journal_now(const struct gpm_journal_header *header)
{
    gpm_clock_start();
    const uint64_t now = gpm_clock_ticks();
    const bool is_recent =
        now >= header->alive_ticks &&
        (double)(now - header->alive_ticks) * header->ns_per_tick < longest_heartbeat_gap_ns;
    if (!is_recent || header->has_stopped || header->pid <= 0)
        return 0;
    return kill(header->pid, 0) == 0 || errno == EPERM ? now : 0;
}
