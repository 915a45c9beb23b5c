libmerge_la_SOURCES += \
	src/merge/dictionary.c src/merge/dictionary.h src/merge/instance_blocks.c src/merge/instance_blocks.h \
	src/merge/journal_file.c \
	src/merge/journal_file.h src/merge/journal_reader.c src/merge/journal_reader.h \
	src/merge/merge.c src/merge/merge.h src/merge/node_records.c src/merge/node_records.h \
	src/merge/rank_rows.c src/merge/rank_rows.h src/merge/reduce_bins.c \
	src/merge/reduce_bins.h src/merge/reduce_nodes.c src/merge/reduce_nodes.h \
	src/merge/reduce_summary.c src/merge/reduce_summary.h src/merge/run_split.c \
	src/merge/run_split.h src/merge/sample_rows.c src/merge/sample_rows.h \
	src/merge/stack_rows.c src/merge/stack_rows.h src/merge/stream.c src/merge/stream.h \
	src/merge/timeline_rows.c src/merge/timeline_rows.h src/merge/timing_rows.c \
	src/merge/timing_rows.h src/merge/writer_process.c src/merge/writer_process.h
