/* Polls on a simulated clock, whose true times are known. */
#include "tests/unit/unit.h"

#include "src/record/poll_sampling.h"

struct loop {
    struct gpm_thread *thread;
    struct gpm_node *node;
    uint64_t now;
    int64_t true_ticks;
};

static int64_t ticks(int64_t ns)
{
    return ns * 1000000 / gpm_ticks_to_ns(1000000);
}

static struct loop new_loop(uint64_t seed)
{
    struct loop loop = {.thread = gpm_thread_acquire(), .now = gpm_clock_start_ticks()};
    loop.thread->random = seed;
    loop.node = gpm_add_child_at(loop.thread, GPM_MPI, "poll", NULL, NULL);
    return loop;
}

static void poll_after(struct loop *loop, int64_t work_ticks, int64_t poll_ticks)
{
    const uint64_t start = loop->now + work_ticks;
    loop->now = start + poll_ticks;
    loop->true_ticks += poll_ticks;
    const bool may_go_untimed = gpm_poll_may_go_untimed(loop->thread, loop->node);
    if (may_go_untimed && gpm_poll_try_to_enter_untimed(loop->thread, loop->node)) {
        assert_true(gpm_poll_try_to_leave_untimed(loop->thread, loop->node, gpm_poll_pulses));
        return;
    }
    gpm_node_add_occurrence(loop->node, loop->now, poll_ticks);
    gpm_poll_add_timed(loop->thread, loop->node, start, poll_ticks, may_go_untimed);
}

static const struct gpm_poll_estimate *estimate_of(const struct loop *loop)
{
    assert_int_not_equal(loop->node->cached_row, 0);
    return gpm_journal_at(loop->node->cached_row);
}

static int64_t missing_ticks(const struct loop *loop)
{
    return loop->true_ticks - loop->node->total - estimate_of(loop)->sums.total;
}

/* Every 64th poll is longer, and so are the later ones. */
UNIT_TEST(poll_estimates_lie_within_their_errors)
{
    enum { LOOPS = 40, POLLS = 50000 };
    gpm_polls_allow_sampling();
    const int64_t unit = ticks(20);
    int covered = 0;
    for (int number = 0; number < LOOPS; number++) {
        struct loop loop = new_loop(random_below(UINT64_MAX));
        for (int64_t poll = 0; poll < POLLS; poll++)
            poll_after(&loop, 20 * unit, unit * (1 + poll / 10000 + (poll % 64 ? 0 : 20)));
        assert_int_equal(loop.node->timed + loop.node->untimed, POLLS);
        assert_in_range(loop.node->timed, 4096, POLLS / 8);
        const int64_t missing = missing_ticks(&loop);
        assert_true(missing * missing < loop.true_ticks * loop.true_ticks / 16);
        covered += (uint64_t)(missing * missing) <= 4 * estimate_of(&loop)->sums.squares_low;
    }
    assert_in_range(covered, LOOPS * 9 / 10, LOOPS);
}

UNIT_TEST(slow_polls_that_recur_are_timed)
{
    enum { SLOW_POLLS = 20 };
    gpm_polls_allow_sampling();
    struct loop loop = new_loop(1);
    const int64_t unit = ticks(20), slow = ticks(2000000);
    for (int poll = 1; poll <= SLOW_POLLS * 10000; poll++)
        poll_after(&loop, unit, poll % 10000 ? unit : slow);
    assert_true(missing_ticks(&loop) < 1.1 * (double)slow);
    assert_true(missing_ticks(&loop) < 2.2 * (double)estimate_of(&loop)->doubt);
}

UNIT_TEST(sparse_polls_are_all_timed)
{
    gpm_polls_allow_sampling();
    struct loop loop = new_loop(1);
    for (int poll = 0; poll < 20000; poll++)
        poll_after(&loop, ticks(10000), ticks(20));
    assert_int_equal(loop.node->untimed, 0);
}
