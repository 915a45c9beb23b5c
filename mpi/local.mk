# The part that is in the library. It needs no MPI to build.
libgprof_mpi_la_SOURCES += \
	mpi/collector.c mpi/attach/coverage.c mpi/attach/coverage.h mpi/attach/libraries.c \
	mpi/attach/libraries.h mpi/attach/plugin.c mpi/attach/plugin.h mpi/attach/plugin_imports.h \
	mpi/attach/plugin_interface.h mpi/attach/unwrapped_init.c mpi/attach/unwrapped_init.h \
	mpi/attach/call_instruction.c mpi/attach/call_instruction.h mpi/attach/callers.c \
	mpi/attach/callers.h mpi/attach/unwrapped_calls.c mpi/attach/unwrapped_calls.h \
	mpi/attach/wrap.c mpi/attach/wrap.h mpi/job/spawn_command.c mpi/job/spawn_command.h

# The plug-in, which is compiled once for each family of MPI.
mpi_plugin_sources = \
	mpi/plugin.c mpi/library/language_bindings.c mpi/library/language_bindings.h \
	mpi/library/version.c mpi/library/version.h mpi/library/world_group.c \
	mpi/library/world_group.h mpi/accounting/byte_rules.c mpi/accounting/byte_rules.h \
	mpi/accounting/call.c mpi/accounting/call.h mpi/accounting/handle_cache.c \
	mpi/accounting/handle_cache.h mpi/accounting/pending_requests.c \
	mpi/accounting/pending_requests.h mpi/accounting/live_comms.c mpi/accounting/live_comms.h \
	mpi/accounting/message_matching.c mpi/accounting/message_matching.h mpi/accounting/poll.h \
	mpi/accounting/collective_groups.c mpi/accounting/collective_groups.h \
	mpi/accounting/waits.c mpi/accounting/waits.h \
	mpi/library/waitall.c mpi/library/waitall.h mpi/job/cartesian_grid.c mpi/job/cartesian_grid.h \
	mpi/job/clock_sync.c mpi/job/clock_sync.h mpi/job/finalize.c mpi/job/finalize.h \
	mpi/job/init.c mpi/job/init.h mpi/job/merge_transport.c mpi/job/merge_transport.h \
	mpi/job/participation.c mpi/job/participation.h mpi/job/spawn.c mpi/job/spawn.h

# Open MPI still has functions that MPI 3 removed, such as MPI_Address, but hides them in mpi.h.
mpi_header_flags = -DOMPI_OMIT_MPI1_COMPAT_DECLS=0

# The plug-in links neither MPI nor the library: mpi/attach/plugin.c binds its weak references.
# With -z defs, a name that is missing from plugin_imports.h fails the link. Link-time optimization
# would lose the directives that make the references weak.
mpi_plugin_flags = -DGPM_IN_MPI_PLUGIN $(mpi_header_flags) -fno-lto -include
mpi_plugin_link_flags = -module -avoid-version -Wl,-z,defs

if HAVE_MPI_openmpi
private_LTLIBRARIES += mpi-openmpi.la
endif
$(mpi_openmpi_la_OBJECTS): mpi/openmpi/weak_references.h
mpi_openmpi_la_SOURCES = $(mpi_plugin_sources)
nodist_mpi_openmpi_la_SOURCES = mpi/openmpi/c_wrappers.c mpi/openmpi/fortran_wrappers.c
mpi_openmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS_openmpi) \
	$(mpi_plugin_flags) mpi/openmpi/weak_references.h
mpi_openmpi_la_LDFLAGS = $(mpi_plugin_link_flags)

if HAVE_MPI_mpich
private_LTLIBRARIES += mpi-mpich.la
endif
$(mpi_mpich_la_OBJECTS): mpi/mpich/weak_references.h
mpi_mpich_la_SOURCES = $(mpi_plugin_sources)
nodist_mpi_mpich_la_SOURCES = mpi/mpich/c_wrappers.c mpi/mpich/fortran_wrappers.c
mpi_mpich_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS_mpich) \
	$(mpi_plugin_flags) mpi/mpich/weak_references.h
mpi_mpich_la_LDFLAGS = $(mpi_plugin_link_flags)

generator = \
	mpi/generate/main.py mpi/generate/prototypes.py mpi/generate/roles.py \
	mpi/generate/rules.py mpi/generate/wrappers.py
EXTRA_DIST += $(generator)
generated_for_mpi = $(foreach family,openmpi mpich,\
	$(addprefix mpi/$(family)/,mpi.i c_wrappers.c fortran_wrappers.c weak_references.h))
CLEANFILES += $(generated_for_mpi)
generate = $(AM_V_GEN)$(PYTHON) -B $(srcdir)/mpi/generate/main.py $(1) $< $(2) >$@.part && \
	mv $@.part $@

$(filter %.i,$(generated_for_mpi)): mpi/%/mpi.i: config.status mpi/local.mk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	    echo '#include <mpi.h>' | $(CC) $(MPI_CPPFLAGS_$*) $(mpi_header_flags) -E -P -x c - -o $@
mpi/%/c_wrappers.c: mpi/%/mpi.i $(generator)
	$(call generate,c,$(MPI_C_LIBRARY_$*))
mpi/%/fortran_wrappers.c: mpi/%/mpi.i $(generator)
	$(call generate,fortran,$(MPI_FORTRAN_LIBRARIES_$*))
mpi/%/weak_references.h: mpi/%/mpi.i mpi/generate/main.py
	$(call generate,weak,$(MPI_C_LIBRARY_$*))
