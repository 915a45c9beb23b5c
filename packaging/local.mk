# What lets other tools find the installed product.
templates = packaging/gprof_mpi.pc.in packaging/gprof_mpi-config.cmake.in \
	packaging/gprof_mpi-config-version.cmake.in packaging/modulefile.in
EXTRA_DIST += $(templates) packaging/man/gprof-mpi-run.1.in packaging/spack_repo \
	pyproject.toml packaging/hatch_build.py packaging/build-wheel
CLEANFILES += $(templates:.in=) packaging/gprof-mpi-run.1

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/gprof_mpi.pc
cmakedir = $(libdir)/cmake/gprof_mpi
cmake_DATA = packaging/gprof_mpi-config.cmake packaging/gprof_mpi-config-version.cmake
# A modulefile's name is its version.
moduledir = $(datadir)/modulefiles/gprof_mpi
module_DATA = packaging/$(PACKAGE_VERSION)
CLEANFILES += $(module_DATA)

$(templates:.in=): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) packaging && sed $< >$@ \
	    -e 's|@PACKAGE_VERSION[@]|$(PACKAGE_VERSION)|g' \
	    -e 's|@MPI_FAMILIES[@]|$(MPI_FAMILIES)|' \
	    -e 's|@libdir[@]|$(libdir)|' \
	    -e 's|@MODULEDIR_TO_LIBDIR[@]|$(call relative_path,$(moduledir),$(libdir))|' \
	    -e 's|@LIBDIR_TO_BINDIR[@]|$(call relative_path,$(libdir),$(bindir))|' \
	    -e 's|@LIBDIR_TO_MANDIR[@]|$(call relative_path,$(libdir),$(mandir))|' \
	    -e 's|@LIBDIR_TO_INCLUDEDIR[@]|$(call relative_path,$(libdir),$(includedir))|'
$(module_DATA): packaging/modulefile
	$(AM_V_GEN)cp $< $@

dist_man_MANS = packaging/man/gprof-mpi.1 packaging/man/gprof-mpi-recover.1 \
	packaging/man/gprof_mpi.3
nodist_man_MANS = packaging/gprof-mpi-run.1

# Each row of the table of settings becomes a paragraph.
packaging/gprof-mpi-run.1: packaging/man/gprof-mpi-run.1.in gprof-mpi-run
	$(AM_V_GEN)$(MKDIR_P) packaging && ./gprof-mpi-run --help-table | sed -n -e 's/-/\\-/g' \
	    -e 's/^| `\(.*\)` | `\(.*\)` | \(.*\) |$$/.TP\n.BR \2 "  (\1)"\n\3/p' | \
	    sed -e '/^@SETTINGS@$$/{r /dev/stdin' -e 'd}' $< >$@
