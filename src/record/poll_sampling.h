/* Times a dense run of polls by sample, where reading the clock would cost more than the polls.
 *
 * Every poll is counted, and is its thread's open node while it runs. One in GPM_POLLS_PER_SAMPLE,
 * chosen at random before it begins, is timed and stands for the others in its node's
 * gpm_poll_estimate. A *stretch* is the time between two reads of the clock by a thread's polls.
 * Three rules keep a rare slow poll, which a sample would miss, from passing for the program's
 * work:
 *
 * - The sampler and the heartbeat send *pulses*, by gpm_polls_pulse. If a stretch is too long for
 * its polls and a pulse came within one of them, the stretch goes to that poll.
 * - With no pulse, a wait for a core is shared between the polls and the work, as their time is.
 * Any other delay may have been either, and goes into the estimate's error. Then all polls are
 * timed for so long that such time stays below 2% of the run.
 * - A poll that finds something ends the stretch, and the next one is timed.
 *
 * Only the node's thread may call these. */
#ifndef GPM_RECORD_POLL_SAMPLING_H
#define GPM_RECORD_POLL_SAMPLING_H

#include "src/record/call_tree.h"

enum { GPM_POLLS_PER_SAMPLE = 64 };

/* Until it is called, all polls are timed. It needs gpm_event_cost_start. */
void gpm_polls_allow_sampling(void);

/* Whether the poll is one from which the sample is drawn. Its node must have an estimate, and an
 * open time bin in which to count it. */
GPM_HOT bool gpm_poll_may_go_untimed(const struct gpm_thread *thread, const struct gpm_node *node)
{
    return thread->polls.skip_pulses == __atomic_load_n(&gpm_poll_pulses, __ATOMIC_RELAXED) &&
           node->cached_row && node->bin_end > thread->polls.stretch_start;
}

/* Enters such a poll, unless it is the one that is drawn. */
GPM_HOT bool gpm_poll_try_to_enter_untimed(struct gpm_thread *thread, struct gpm_node *node)
{
    if (GPM_UNLIKELY(!thread->polls.countdown))
        return false;
    thread->polls.countdown--;
    GPM_STORE(thread->top, node);
    thread->predicted_child = &node->first;
    node->opened = GPM_OPEN_UNMEASURED;
    node->untimed++;
    return true;
}

/* For an untimed poll that found nothing. `pulses` is what skip_pulses was as it began. False
 * means that the poll needs gpm_leave and gpm_poll_add_untimed instead. */
GPM_HOT bool gpm_poll_try_to_leave_untimed(struct gpm_thread *thread, struct gpm_node *node,
                                           uint32_t pulses)
{
    struct gpm_node *parent = gpm_journal_at(node->parent);
    if (GPM_UNLIKELY(pulses != __atomic_load_n(&gpm_poll_pulses, __ATOMIC_RELAXED) ||
                     thread->top != node || !parent->opened))
        return false;
    node->opened = 0;
    GPM_STORE(thread->top, parent);
    thread->predicted_child = &node->next;
    return true;
}

/* These follow the gpm_leave of a poll. */
void gpm_poll_add_untimed(struct gpm_thread *thread, struct gpm_node *node, uint32_t pulses);
void gpm_poll_add_timed(struct gpm_thread *thread, struct gpm_node *node, uint64_t start,
                        int64_t time, bool is_drawn);

#endif
