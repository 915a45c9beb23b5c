AM_CPPFLAGS += -DGPM_CUDA_MAJOR='"$(CUDA_MAJOR)"'
libgprof_mpi_la_SOURCES += \
	collectors/cuda/find_cupti.c collectors/cuda/find_cupti.h \
	collectors/cuda/collector.c collectors/cuda/other_clients.c collectors/cuda/other_clients.h \
	collectors/cuda/memory_pools.c collectors/cuda/memory_pools.h \
	collectors/cuda/static_cupti.c collectors/cuda/static_cupti.h

# What links libcupti is a plug-in, which is loaded once the program starts CUDA.
if HAVE_CUDA
private_LTLIBRARIES += cupti.la pc_sampling.la
endif
if HAVE_RANGE_PROFILER
private_LTLIBRARIES += counters.la
endif

cupti_la_SOURCES = \
	collectors/cuda/cupti/activity_buffers.c collectors/cuda/cupti/allocations.c \
	collectors/cuda/cupti/backend.c collectors/cuda/cupti/backend.h \
	collectors/cuda/cupti/callbacks.c collectors/cuda/cupti/captures.c \
	collectors/cuda/cupti/copies.c collectors/cuda/cupti/device_code.c \
	collectors/cuda/cupti/events.c \
	collectors/cuda/cupti/driver_calls.c collectors/cuda/cupti/driver_calls.h \
	collectors/cuda/cupti/record_layouts.h collectors/cuda/cupti/records.c \
	collectors/cuda/cupti/versions.h collectors/cuda/cupti/virtual_memory.c \
	src/base/float_env.c src/base/hash_map.c
# The plug-in reads the parameters of several driver calls through the struct of one.
cupti_la_CFLAGS = $(AM_CFLAGS) $(CUPTI_CPPFLAGS) -fno-strict-aliasing
cupti_la_LIBADD = $(CUPTI_LIBS)
cupti_la_LDFLAGS = -module -avoid-version

counters_la_SOURCES = \
	collectors/cuda/counters/elapsed_time.c collectors/cuda/counters/elapsed_time.h \
	collectors/cuda/counters/metric_passes.c collectors/cuda/counters/metric_passes.h \
	collectors/cuda/counters/range_profiler.c collectors/cuda/probe_errors.h \
	collectors/cuda/context_wait.c collectors/cuda/context_wait.h \
	src/base/hash_map.c
counters_la_CFLAGS = $(AM_CFLAGS) $(CUPTI_CPPFLAGS)
counters_la_LIBADD = $(CUPTI_LIBS)
counters_la_LDFLAGS = -module -avoid-version
EXTRA_DIST += collectors/cuda/counters/c_only/string

pc_sampling_la_SOURCES = \
	collectors/cuda/pc_sampling/cubins.c collectors/cuda/pc_sampling/cubins.h \
	collectors/cuda/pc_sampling/pc_sampler.c collectors/cuda/pc_sampling/pc_sampler.h \
	collectors/cuda/pc_sampling/probe.c collectors/cuda/pc_sampling/source_text.c \
	collectors/cuda/pc_sampling/source_text.h collectors/cuda/probe_errors.h \
	collectors/cuda/context_wait.c collectors/cuda/context_wait.h \
	src/base/hash_map.c
pc_sampling_la_CFLAGS = $(AM_CFLAGS) $(CUPTI_CPPFLAGS)
pc_sampling_la_LIBADD = $(CUPTI_LIBS)
pc_sampling_la_LDFLAGS = -module -avoid-version
