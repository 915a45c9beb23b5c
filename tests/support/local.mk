CLEANFILES += tests/support/standin.map

if HAVE_CUDA
noinst_LTLIBRARIES += tests/support/libcupti.la
if HAVE_MPI
noinst_PROGRAMS += uvm-replay
endif
endif

# With -rpath, libtool makes a shared library although it is not installed.
tests_support_libcupti_la_SOURCES = \
	tests/support/standins/cuda/activity.c tests/support/standins/cuda/activity.h \
	tests/support/standins/cuda/callbacks.c tests/support/standins/cuda/driver.c \
	tests/support/standins/cuda/pc_sampler.c tests/support/standins/cuda/pc_sampler.h \
	tests/support/standins/cuda/range_profiler.c tests/support/standins/cuda/standin.h
tests_support_libcupti_la_CFLAGS = $(AM_CFLAGS) $(CUPTI_CPPFLAGS) -fvisibility=default \
	-DSTANDIN_REAL_CUPTI='"$(CUPTI_LIBRARY)"'
tests_support_libcupti_la_LDFLAGS = -rpath $(abs_builddir)/tests/support/.libs \
	-version-info $(CUDA_MAJOR) -Wl,--version-script=tests/support/standin.map
EXTRA_tests_support_libcupti_la_DEPENDENCIES = tests/support/standin.map
tests/support/standin.map: Makefile
	$(AM_V_GEN)echo 'libcupti.so.$(CUDA_MAJOR) { global: cupti*; standin_*; local: *; };' >$@

uvm_replay_SOURCES = tests/support/uvm_replay/main.c tests/support/uvm_replay/trace.c \
	tests/support/uvm_replay/trace.h
uvm_replay_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS) $(CUPTI_CPPFLAGS)
uvm_replay_LDADD = libgprof_mpi.la tests/support/libcupti.la $(MPI_LIBS)
uvm_replay_LDFLAGS = -no-install
