bin_PROGRAMS += gprof-mpi-run
gprof_mpi_run_SOURCES = \
	src/tools/run/main.c src/tools/run/preload_obstacle.c src/tools/run/preload_obstacle.h
gprof_mpi_run_LDADD = libcommon.la

bin_PROGRAMS += gprof-mpi-recover
gprof_mpi_recover_SOURCES = \
	src/tools/recover/journal_index.c src/tools/recover/journal_index.h \
	src/tools/recover/live_journal.c src/tools/recover/live_journal.h \
	src/tools/recover/load_journals.c src/tools/recover/load_journals.h \
	src/tools/recover/main.c src/tools/recover/mpi_group.c src/tools/recover/mpi_group.h \
	src/tools/own_mpi.c src/tools/own_mpi.h
gprof_mpi_recover_LDADD = libmerge.la libcommon.la

private_PROGRAMS += gprof-mpi-check
gprof_mpi_check_SOURCES = \
	src/tools/check/directory_checks.c src/tools/check/directory_checks.h \
	src/tools/check/main.c src/tools/check/print.c src/tools/check/print.h \
	src/tools/check/trial_programs.c src/tools/check/trial_programs.h \
	src/tools/check/trial_runner.c src/tools/check/trial_runner.h \
	src/tools/own_mpi.c src/tools/own_mpi.h
gprof_mpi_check_LDADD = libmerge.la libcommon.la

if HAVE_MPI_openmpi
private_LTLIBRARIES += tools-openmpi.la
endif
tools_openmpi_la_SOURCES = src/tools/own_mpi_plugin.c mpi/job/merge_transport.c
tools_openmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS_openmpi)
tools_openmpi_la_LIBADD = $(MPI_LIBS_openmpi)
tools_openmpi_la_LDFLAGS = -module -avoid-version

if HAVE_MPI_mpich
private_LTLIBRARIES += tools-mpich.la
endif
tools_mpich_la_SOURCES = src/tools/own_mpi_plugin.c mpi/job/merge_transport.c
tools_mpich_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS_mpich)
tools_mpich_la_LIBADD = $(MPI_LIBS_mpich)
tools_mpich_la_LDFLAGS = -module -avoid-version
