/* cmocka, and a seeded generator for the property tests. */
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* splitmix64, from a fixed seed. */
static inline uint64_t random_below(uint64_t bound)
{
    static uint64_t state = 20261225;
    uint64_t mixed = state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return (mixed ^ mixed >> 31) % bound;
}

#define UNIT_TEST(name) void name(void **state __attribute__((unused)))

UNIT_TEST(hash_map_agrees_with_an_array);
UNIT_TEST(interval_tree_agrees_with_a_list);
UNIT_TEST(interval_union_agrees_with_a_bitmap);
UNIT_TEST(interval_union_says_when_it_estimates);
UNIT_TEST(every_pending_launch_is_matched);
UNIT_TEST(clock_map_follows_steps_and_slew);
UNIT_TEST(launch_sampler_keeps_to_its_target);
UNIT_TEST(ranks_time_the_same_launches);
UNIT_TEST(intervals_cover_the_truth);
UNIT_TEST(event_offset_follows_the_queue);
UNIT_TEST(brief_kernels_keep_their_recorded_time);
UNIT_TEST(sanitize_keeps_text_and_drops_controls);
UNIT_TEST(call_tree_agrees_with_a_stack);
UNIT_TEST(local_time_agrees_with_libc);
UNIT_TEST(squares_are_exact_past_64_bits);
UNIT_TEST(poll_estimates_lie_within_their_errors);
UNIT_TEST(slow_polls_that_recur_are_timed);
UNIT_TEST(sparse_polls_are_all_timed);
UNIT_TEST(bins_agree_with_a_list);
UNIT_TEST(memory_peaks_agree_with_a_snapshot);
UNIT_TEST(split_agrees_with_a_byte_map);

#endif
