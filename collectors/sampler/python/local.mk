libgprof_mpi_la_SOURCES += \
	collectors/sampler/python/callers.c collectors/sampler/python/callers.h \
	collectors/sampler/python/collector.c \
	collectors/sampler/python/code_object.c collectors/sampler/python/code_object.h \
	collectors/sampler/python/frame_walk.c collectors/sampler/python/frame_walk.h \
	collectors/sampler/python/function_table.c collectors/sampler/python/function_table.h \
	collectors/sampler/python/interpreter.c collectors/sampler/python/interpreter.h \
	collectors/sampler/python/line_table.c collectors/sampler/python/line_table.h \
	collectors/sampler/python/mixed_stack.c collectors/sampler/python/mixed_stack.h \
	collectors/sampler/python/program_line.c collectors/sampler/python/program_line.h
