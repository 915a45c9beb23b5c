libcommon_la_SOURCES += \
	src/base/array.c src/base/array.h src/base/build_id.c src/base/build_id.h src/base/clock.c \
	src/base/clock.h src/base/compiler.h src/base/descriptors.c src/base/descriptors.h \
	src/base/elf_module.c src/base/elf_module.h src/base/errno_guard.h src/base/float_env.c \
	src/base/float_env.h src/base/hash_map.c src/base/hash_map.h src/base/hidden_child.c \
	src/base/hidden_child.h src/base/interval_tree.c src/base/interval_tree.h \
	src/base/interval_union.c src/base/interval_union.h src/base/io_counts.c \
	src/base/io_counts.h src/base/isolation.c src/base/isolation.h src/base/local_time.c \
	src/base/local_time.h src/base/log.c src/base/log.h src/base/module_table.c \
	src/base/module_table.h src/base/path.c src/base/path.h src/base/sanitize_text.c \
	src/base/sanitize_text.h src/base/scramble.h src/base/shell_quote.c src/base/shell_quote.h \
	src/base/signal_context.c src/base/signal_context.h src/base/square_root.h \
	src/base/temporary_file.c \
	src/base/temporary_file.h src/base/thread_clock.h src/base/timeout.c src/base/timeout.h src/base/valgrind.h \
	src/base/worker_thread.c src/base/worker_thread.h
