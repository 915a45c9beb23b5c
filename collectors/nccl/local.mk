libgprof_mpi_la_SOURCES += \
	collectors/nccl/abi.h collectors/nccl/collector.c \
	collectors/nccl/communicators.c collectors/nccl/communicators.h \
	collectors/nccl/functions.c collectors/nccl/functions.h \
	collectors/nccl/kernels.c collectors/nccl/kernels.h \
	collectors/nccl/operations.c collectors/nccl/operations.h \
	collectors/nccl/plugin_events.c collectors/nccl/plugin_events.h \
	collectors/nccl/ranges.c collectors/nccl/ranges.h

# What NCCL loads. Its symbols would hide those of a site's plug-in if the library had them.
private_LTLIBRARIES += nccl.la
nccl_la_SOURCES = \
	collectors/nccl/plugin/profiler.c \
	collectors/nccl/plugin/site_plugin.c collectors/nccl/plugin/site_plugin.h
nccl_la_LDFLAGS = -module -avoid-version
