/* The library's functions and variables that an MPI plug-in uses, besides gpm_this_thread. */
#ifndef GPM_MPI_ATTACH_PLUGIN_IMPORTS_H
#define GPM_MPI_ATTACH_PLUGIN_IMPORTS_H

/* clang-format off */
#define GPM_MPI_PLUGIN_IMPORTS(X) \
    X(gpm_add_details) X(gpm_bins_add_ticks) X(gpm_clock_has_counter) \
    X(gpm_clock_ns) X(gpm_clock_ns_per_tick) X(gpm_clock_start_ticks) X(gpm_end) \
    X(gpm_call_isolated) X(gpm_may_be_in_signal_handler) \
    X(gpm_enter_slow) X(gpm_leave_elsewhere) X(gpm_mpi_node_for) \
    X(gpm_file_merge_join) X(gpm_finish_job) X(gpm_finish_without_mpi) X(gpm_hash) \
    X(gpm_is_forked) X(gpm_is_started) X(gpm_journal_base) X(gpm_leave_slow) X(gpm_log) \
    X(gpm_map_clear) X(gpm_map_put) X(gpm_map_remove) X(gpm_metadata) X(gpm_mode) \
    X(gpm_mode_set) X(gpm_module_find) X(gpm_module_symbol) X(gpm_module_variable) \
    X(gpm_mpi_launch) X(gpm_mpi_slot) X(gpm_mpi_status) X(gpm_pause) X(gpm_rank_row) \
    X(gpm_roll_call) X(gpm_roll_call_clean_up) X(gpm_roll_call_prepare) \
    X(gpm_roll_call_set_paths) X(gpm_row_new) X(gpm_set_rank) X(gpm_setting_fingerprint) \
    X(gpm_setting_table) X(gpm_settings) X(gpm_start) X(gpm_status_drop) X(gpm_status_set) \
    X(gpm_thread_attach) X(gpm_thread_make_main) X(gpm_timeline_span) X(gpm_warn) \
    X(gpm_clock_read_ticks) X(gpm_hook_sample_add) X(gpm_poll_add_timed) \
    X(gpm_poll_add_untimed) X(gpm_poll_pulses) \
    X(gpm_array_clear) X(gpm_modules) X(gpm_path_join) X(gpm_process) X(gpm_rebind) \
    X(gpm_spawn_arguments) X(gpm_spawn_arguments_free) X(gpm_spawn_is_rewrite_needed) \
    X(gpm_array_add) X(gpm_timeline_add) \
    X(gpm_instance_keep) X(gpm_instance_threshold) X(gpm_instances_forget) \
    X(gpm_was_loaded_before_main)
/* clang-format on */

#endif
