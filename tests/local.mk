EXTRA_DIST += tests/run tests/stages.sh tests/conftest.py tests/pytest.ini tests/integration \
	tests/gpu tests/bench tests/cluster tests/docs tests/fixtures tests/fuzz tests/pip tests/planted \
	$(wildcard $(srcdir)/tests/support/*.py $(srcdir)/tests/support/*.[ch]) \
	tests/support/standins/cuda/libcuda.c tests/support/standins/nvml/nvml.c \
	tests/support/standins/nccl

# The integration tests use an installed tree that has been moved from its prefix.
stage = $(abs_builddir)/stage
.PHONY: stage
stage: all tests/build.ini
	$(AM_V_GEN)$(MAKE) -s install DESTDIR='$(stage)' >/dev/null 2>&1
clean-local:
	rm -rf '$(stage)' tests/sanitized

CLEANFILES += tests/build.ini
tests/build.ini: Makefile
	$(AM_V_GEN)$(MKDIR_P) tests && printf '%s\n' >$@ '[build]' \
	    'bindir = $(stage)$(bindir)' 'libdir = $(stage)$(libdir)' 'cxx = $(CXX)' \
	    'mpicc = $(MPICC)' 'mpi_family = $(MPI_FAMILY)' \
	    'mpi_cppflags = $(MPI_CPPFLAGS)' 'mpi_libs = $(MPI_LIBS)' \
	    'mpi_fortran = $(MPI_FORTRAN_LIBRARIES_$(MPI_FAMILY))' \
	    'mpi_library = $(MPI_C_LIBRARY_$(MPI_FAMILY))' \
	    'mpicc_openmpi = $(MPICC_openmpi)' 'mpicc_mpich = $(MPICC_mpich)' 'libdw = $(LIBDW_LIBS)' \
	    'cuda_home = $(CUDA_HOME)' 'cuda_major = $(CUDA_MAJOR)' \
	    'nvcc = $(NVCC)' 'nvccflags = $(NVCCFLAGS)' \
	    'cupti_cppflags = $(CUPTI_CPPFLAGS)' 'cupti_libs = $(CUPTI_LIBS)' \
	    'cupti_library = $(CUPTI_LIBRARY)' \
	    'kokkos_cxx = $(KOKKOS_CXX)' 'kokkos_libs = $(KOKKOS_LIBS)'

include tests/support/local.mk
include tests/support/sanitized.mk
include tests/unit/local.mk
