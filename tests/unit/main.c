#include "tests/unit/unit.h"

#include "src/base/clock.h"
#include "src/journal/collector_status.h"
#include "src/journal/journal.h"

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hash_map_agrees_with_an_array),
        cmocka_unit_test(interval_tree_agrees_with_a_list),
        cmocka_unit_test(interval_union_agrees_with_a_bitmap),
        cmocka_unit_test(interval_union_says_when_it_estimates),
        cmocka_unit_test(every_pending_launch_is_matched),
        cmocka_unit_test(clock_map_follows_steps_and_slew),
        cmocka_unit_test(launch_sampler_keeps_to_its_target),
        cmocka_unit_test(ranks_time_the_same_launches),
        cmocka_unit_test(intervals_cover_the_truth),
        cmocka_unit_test(event_offset_follows_the_queue),
        cmocka_unit_test(brief_kernels_keep_their_recorded_time),
        cmocka_unit_test(sanitize_keeps_text_and_drops_controls),
        cmocka_unit_test(call_tree_agrees_with_a_stack),
        cmocka_unit_test(local_time_agrees_with_libc),
        cmocka_unit_test(squares_are_exact_past_64_bits),
        cmocka_unit_test(poll_estimates_lie_within_their_errors),
        cmocka_unit_test(slow_polls_that_recur_are_timed),
        cmocka_unit_test(sparse_polls_are_all_timed),
        cmocka_unit_test(bins_agree_with_a_list),
        cmocka_unit_test(memory_peaks_agree_with_a_snapshot),
        cmocka_unit_test(split_agrees_with_a_byte_map),
    };
    gpm_clock_start();
    if (!gpm_journal_open(NULL) || !gpm_status_open(&gpm_recorder_status, "recorder", 0))
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
