libgprof_mpi_la_SOURCES += \
	collectors/nvtx/abi.h collectors/nvtx/attributes.c collectors/nvtx/attributes.h \
	collectors/nvtx/chained_tool.c collectors/nvtx/chained_tool.h collectors/nvtx/collector.c \
	collectors/nvtx/emit_sink.c collectors/nvtx/emit_sink.h collectors/nvtx/handles.c \
	collectors/nvtx/followed_ranges.c collectors/nvtx/followed_ranges.h \
	collectors/nvtx/handles.h collectors/nvtx/hooks.c collectors/nvtx/hooks.h \
	collectors/nvtx/ranges.c collectors/nvtx/ranges.h collectors/nvtx/thread_state.c \
	collectors/nvtx/thread_state.h collectors/nvtx/unicode.c collectors/nvtx/unicode.h \
	collectors/nvtx/payload/aggregate.c collectors/nvtx/payload/aggregate.h \
	collectors/nvtx/payload/decoder.c collectors/nvtx/payload/decoder.h \
	collectors/nvtx/payload/integers.c collectors/nvtx/payload/integers.h \
	collectors/nvtx/payload/schemas.c collectors/nvtx/payload/schemas.h
