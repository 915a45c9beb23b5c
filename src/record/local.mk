librecorder_la_SOURCES += \
	src/record/allocations.c src/record/allocations.h src/record/call_tree.c \
	src/record/call_tree.h src/record/copies.c src/record/copies.h \
	src/record/detached_ranges.c src/record/detached_ranges.h src/record/event_cost.c \
	src/record/event_cost.h src/record/event_sinks.c src/record/event_sinks.h \
	src/record/inferred_parents.c src/record/inferred_parents.h \
	src/record/instances.c src/record/instances.h \
	src/record/library_ranges.c src/record/library_ranges.h \
	src/record/memory_peaks.c src/record/memory_peaks.h src/record/mode.c src/record/mode.h \
	src/record/node.c src/record/node.h src/record/node_history.c src/record/node_history.h \
	src/record/numbered_labels.c src/record/numbered_labels.h \
	src/record/poll_sampling.c src/record/poll_sampling.h \
	src/record/recent_samples.c src/record/recent_samples.h \
	src/record/stack_frames.c src/record/stack_frames.h \
	src/record/thread_state.c src/record/thread_state.h src/record/time_bins.c \
	src/record/time_bins.h src/record/timeline.c src/record/timeline.h

libgprof_mpi_la_SOURCES += src/record/critical_sections.c src/record/critical_sections.h
critical_section_flags = \
	-Wl,--wrap=pthread_mutex_lock,--wrap=pthread_mutex_trylock,--wrap=pthread_mutex_timedlock \
	-Wl,--wrap=pthread_mutex_unlock,--wrap=malloc,--wrap=calloc,--wrap=realloc \
	-Wl,--wrap=reallocarray,--wrap=aligned_alloc,--wrap=strdup,--wrap=free
