libgprof_mpi_la_SOURCES += \
	src/device/activity_records.c src/device/activity_records.h \
	src/device/backend.h \
	src/device/blocking_calls.c src/device/blocking_calls.h \
	src/device/budgeted_requests.c src/device/budgeted_requests.h \
	src/device/clock_map.c src/device/clock_map.h \
	src/device/communication_time.c src/device/communication_time.h \
	src/device/counter_lock.c src/device/counter_lock.h \
	src/device/event_offset.c src/device/event_offset.h \
	src/device/event_pairs.c src/device/event_pairs.h \
	src/device/flusher.c src/device/flusher.h \
	src/device/gap_causes.c src/device/gap_causes.h \
	src/device/graph_launches.c src/device/graph_launches.h \
	src/device/helper_threads.c src/device/helper_threads.h \
	src/device/host_calls.c src/device/host_calls.h \
	src/device/idle_gaps.c src/device/idle_gaps.h \
	src/device/idle_rows.c src/device/idle_rows.h \
	src/device/kernel_nodes.c src/device/kernel_nodes.h \
	src/device/kernel_probe.c src/device/kernel_probe.h \
	src/device/launch_callers.c src/device/launch_callers.h \
	src/device/launch_classes.c src/device/launch_classes.h \
	src/device/launch_sampler.c src/device/launch_sampler.h \
	src/device/migration_causes.c src/device/migration_causes.h \
	src/device/migrations.c src/device/migrations.h \
	src/device/pending_launches.c src/device/pending_launches.h \
	src/device/probe_api.h \
	src/device/probe_selection.c src/device/probe_selection.h \
	src/device/queue_model.c src/device/queue_model.h \
	src/device/status.c src/device/status.h \
	src/device/thread_calls.h \
	src/device/timed_launches.c src/device/timed_launches.h \
	src/device/trace_budget.c src/device/trace_budget.h \
	src/device/tracing.c src/device/tracing.h \
	src/device/tracing_costs.c src/device/tracing_costs.h \
	src/device/work_requests.c src/device/work_requests.h
