/* The choice of timed launches, the estimates from them and the events' offset, on simulated clocks
 * whose tick is a nanosecond. */
#include "tests/unit/unit.h"

#include "src/base/square_root.h"
#include "src/device/event_offset.h"
#include "src/device/launch_sampler.h"
#include "src/format/launch_estimate.h"

enum { TARGET_NS = 2500000, RECORDED = 4000, LAUNCHES = 40000 };

static const struct gpm_sampling_target target = {TARGET_NS, UINT64_C(100) * TARGET_NS};

/* The size of the launch's stretch if it is timed, and else 0. */
static int64_t launch(struct gpm_launch_sampler *sampler, uint64_t launch_ns, uint64_t now)
{
    if (gpm_launch_sampler_needs_stretch(sampler, now))
        gpm_launch_sampler_begin_stretch(sampler, target, launch_ns, now);
    return gpm_launch_sampler_count(sampler);
}

static int timed_of(struct gpm_launch_sampler *sampler, uint64_t *now, int launches,
                    uint64_t launch_ns, uint64_t period_ns)
{
    int timed = 0;
    for (int i = 0; i < launches; i++)
        timed += launch(sampler, launch_ns, *now += period_ns) > 0;
    return timed;
}

UNIT_TEST(launch_sampler_keeps_to_its_target)
{
    struct gpm_launch_sampler sampler = {.seed = random_below(UINT64_MAX)};
    uint64_t now = 0;
    /* The first launches, whose time is not yet known. */
    assert_int_equal(timed_of(&sampler, &now, 16, 0, 10000), 16);
    timed_of(&sampler, &now, 4080, 10000, 10000);
    /* A second of the GPU's time has 400 targets, and stretches are rounded down. */
    assert_in_range(timed_of(&sampler, &now, 100000, 10000, 10000), 400, 800);
    /* Launches that become rare cut their stretch short, and so do not go untimed for long. */
    assert_in_range(timed_of(&sampler, &now, 10, 10000, UINT64_C(1000) * TARGET_NS), 9, 10);
    assert_int_equal(timed_of(&sampler, &now, 100, TARGET_NS, TARGET_NS), 100);
}

UNIT_TEST(ranks_time_the_same_launches)
{
    struct gpm_launch_sampler slow = {.seed = random_below(UINT64_MAX), .next = 4096}, fast = slow;
    int timed = 0;
    for (uint64_t now = 1; now < UINT64_C(20000) * LAUNCHES; now += 20000) {
        bool is_timed_on_slow = launch(&slow, 20000, now);
        if (launch(&fast, 8000, now)) {
            assert_true(is_timed_on_slow);
            timed++;
        }
    }
    assert_in_range(timed, 100, 200);
}

static double noise(void)
{
    return (double)random_below(2000);
}

static double steady(int number)
{
    (void)number;
    return 20000 + noise();
}

static double drifting(int number)
{
    return 10000 + number + noise();
}

static double suddenly_slower(int number)
{
    return (number < RECORDED + LAUNCHES / 3 ? 10000 : 50000) + noise();
}

/* The period is a power of two, as the stretches' sizes are. */
static double with_the_step(int number)
{
    return (number % 64 < 6 ? 100000 : 5000) + noise();
}

/* They hold half of the time. */
static double rarely_long(int number)
{
    return random_below(1000) ? steady(number) : 2e7;
}

/* Whether the 95% interval of one run holds the truth. */
static bool covers(double (*time_of)(int number), double *relative_error)
{
    struct gpm_launch_sampler sampler = {.seed = random_below(UINT64_MAX), .next = RECORDED};
    struct gpm_launch_sample sample = {0};
    double truth = 0;
    int64_t stretch_first = 0;
    for (int number = 0; number < RECORDED; number++)
        gpm_launch_sample_add_recorded(&sample, time_of(number));
    for (; sample.launches < LAUNCHES; sample.launches++) {
        uint64_t now = 1 + (uint64_t)truth;
        if (gpm_launch_sampler_needs_stretch(&sampler, now)) {
            double root = gpm_square_root(sample.squares / (double)sample.timed);
            gpm_launch_sampler_begin_stretch(&sampler, target, (uint64_t)root, now);
            stretch_first = sample.launches;
        }
        double ns = time_of(RECORDED + (int)sample.launches);
        int64_t size = gpm_launch_sampler_count(&sampler);
        if (size)
            gpm_launch_sample_add(&sample, (struct gpm_launch_stretch){stretch_first, size}, ns, 0);
        truth += ns;
    }
    struct gpm_estimate estimate = gpm_launch_sample_estimate(&sample);
    *relative_error = gpm_square_root(estimate.variance) / truth;
    return (estimate.ns - truth) * (estimate.ns - truth) <= 1.96 * 1.96 * estimate.variance;
}

/* The bound on the mean error keeps intervals from covering by being wide. */
UNIT_TEST(intervals_cover_the_truth)
{
    enum { RUNS = 100 };
    static const struct {
        double (*time_of)(int number);
        double error;
    } programs[] = {{steady, 0.002},
                    {drifting, 0.02},
                    {suddenly_slower, 0.03},
                    {with_the_step, 0.1},
                    {rarely_long, 0.3}};
    for (size_t i = 0; i < GPM_COUNT(programs); i++) {
        int covered = 0;
        double errors = 0, error;
        for (int run = 0; run < RUNS; run++, errors += error)
            covered += covers(programs[i].time_of, &error);
        assert_in_range(covered, RUNS * 9 / 10, RUNS);
        assert_true(errors / RUNS < programs[i].error);
    }
}

/* A kernel of 20 us that waits so long in the queue, on a GPU whose events take 2.4 us. */
static struct gpm_event_reading reading_of(double queued_ns, double launch_ns)
{
    return (struct gpm_event_reading){.ns = 20000 + GPM_MAX(2400, launch_ns - queued_ns + 1100),
                                      .queued_ns = queued_ns,
                                      .launch_ns = launch_ns};
}

/* Records slow the host down, so a kernel that found the GPU idle may later find it busy. */
UNIT_TEST(event_offset_follows_the_queue)
{
    struct gpm_event_offsets idle = {0}, busy = {0}, unseen = {0};
    for (int i = 0; i < 20; i++) {
        gpm_event_offset_learn(&idle, reading_of(0, 8000), 20000);
        gpm_event_offset_learn(&busy, reading_of(50000, 8000), 20000);
    }
    for (int queued_ns = 0; queued_ns < 20000; queued_ns += 500) {
        struct gpm_event_reading reading = reading_of(queued_ns, 6000);
        assert_in_range(reading.ns - gpm_event_offset(&idle, reading).ns, 19700, 20300);
        assert_in_range(reading.ns - gpm_event_offset(&unseen, reading).ns, 19700, 20300);
    }
    /* The GPU's clock gains 20 us a second, and the event waits 5 us longer than the one before. */
    assert_in_range(gpm_event_queued_ns(0, 1e6 + 20 + 5000, 1e6), 4900, 5020);
    assert_true(gpm_event_queued_ns(0, 1e9 + 20000, 1e9) == 0);
}

/* The events of a kernel of 1 us read 1.5 us less once the records no longer slow the host. */
UNIT_TEST(brief_kernels_keep_their_recorded_time)
{
    struct gpm_event_offsets offsets = {.by_idleness[0] = {1e6, 1e6 * 4000}};
    struct gpm_event_reading reading = {.ns = 3500, .queued_ns = 50000, .launch_ns = 3000};
    assert_in_range(gpm_event_time(&offsets, reading, 900, 3000).ns, 899, 901);
    assert_in_range(gpm_event_time(&offsets, reading, 0, 3000).ns, 999, 1001);
    /* It has truly grown: to 3.5 us, which the interval holds, and to 50 us. */
    reading.ns = 7500;
    struct gpm_event_time time = gpm_event_time(&offsets, reading, 900, 3000);
    assert_true(time.ns + 2 * time.error_ns > 3490);
    reading.ns = 54000;
    assert_in_range(gpm_event_time(&offsets, reading, 900, 3000).ns, 46900, 50000);
    assert_in_range(gpm_event_time(&offsets, reading, 20000, 3000).ns, 49990, 50010);
}
