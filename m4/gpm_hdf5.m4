# _GPM_HDF5_IN(PREFIX)
AC_DEFUN([_GPM_HDF5_IN], [
test -f "$1/include/hdf5.h" || AC_MSG_ERROR([there is no $1/include/hdf5.h])
gpm_folder=$1/lib64
test -f "$gpm_folder/libhdf5.so" || test -f "$gpm_folder/libhdf5.a" || gpm_folder=$1/lib
HDF5_CFLAGS="-I$1/include" HDF5_LIBS="-L$gpm_folder -lhdf5" gpm_hdf5_source=$1
])

# Debian's hdf5.pc is that of a parallel HDF5 if one is installed. The writer needs no MPI, so it
# takes the serial one that lies beside it.
AC_DEFUN([_GPM_HDF5_FROM_PKG_CONFIG], [
gpm_package=hdf5
PKG_CHECK_EXISTS([hdf5 hdf5-serial],
  [gpm_folder=`$PKG_CONFIG --variable=pcfiledir hdf5`
   test ! -f "$gpm_folder/hdf5-serial.pc" || gpm_package=hdf5-serial])
PKG_CHECK_MODULES([HDF5], [$gpm_package], [gpm_hdf5_source=pkg-config], [:])
])

AC_DEFUN([_GPM_HDF5_FROM_WRAPPER], [
AC_PATH_PROGS([H5CC], [$H5CC h5cc h5pcc])
AS_IF([test -z "$H5CC"], [AC_MSG_ERROR([no HDF5: load its module, or give --with-hdf5=DIR])])
for gpm_word in `$H5CC -show conftest.c`; do
  AS_CASE([$gpm_word],
    [-I*], [HDF5_CFLAGS="$HDF5_CFLAGS $gpm_word"],
    [-L*], [HDF5_LIBS="$HDF5_LIBS $gpm_word"])
done
HDF5_LIBS="$HDF5_LIBS -lhdf5" gpm_hdf5_source=$H5CC
])

# The writer starts with no LD_LIBRARY_PATH, which a module's HDF5 may need to find its own MPI or
# compression libraries. So the writer's run path names every folder that ./conftest needs now,
# and is of the old kind, which serves the libraries' libraries as well.
AC_DEFUN([_GPM_HDF5_RUN_PATHS], [
HDF5_LIBS="$HDF5_LIBS -Wl,--disable-new-dtags"
for gpm_folder in `ldd ./conftest | sed -n 's|.*=> \(/@<:@^ @:>@*\)/@<:@^/@:>@* (.*|\1|p'`; do
  GPM_RUN_PATH([HDF5_LIBS], [$gpm_folder])
done
])

# GPM_HDF5: sets HDF5_CFLAGS and HDF5_LIBS, from --with-hdf5, H5CC, pkg-config or else h5cc.
AC_DEFUN([GPM_HDF5], [
AC_ARG_WITH([hdf5], [AS_HELP_STRING([--with-hdf5=DIR],
  [HDF5, serial or parallel @<:@default: from pkg-config, else h5cc or h5pcc@:>@])])
AC_ARG_VAR([H5CC], [HDF5's compiler wrapper, for an HDF5 that pkg-config does not know])
gpm_hdf5_source=
AS_CASE([$with_hdf5],
  [no], [AC_MSG_ERROR([HDF5 is needed to write profiles])],
  [yes | ""], [],
  [GPM_ABSOLUTE([with_hdf5])
   _GPM_HDF5_IN([$with_hdf5])])
AS_IF([test -z "$gpm_hdf5_source$H5CC"], [_GPM_HDF5_FROM_PKG_CONFIG])
AS_IF([test -z "$gpm_hdf5_source"], [_GPM_HDF5_FROM_WRAPPER])
GPM_RUN_PATHS([HDF5_LIBS])

m4_pushdef([gpm_program], [AC_LANG_PROGRAM([#include <hdf5.h>
#include <stdio.h>
#if !H5_VERSION_GE(1, 10, 3)
#error the writer needs H5Dwrite_chunk
#endif], [[
printf("%d.%d.%d", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
#ifdef H5_HAVE_PARALLEL
printf(", parallel");
#endif
return H5Pset_libver_bounds(H5Pcreate(H5P_FILE_ACCESS), H5F_LIBVER_V18, H5F_LIBVER_V18);]])])
gpm_saved_CPPFLAGS=$CPPFLAGS gpm_saved_LIBS=$LIBS
CPPFLAGS="$CPPFLAGS $HDF5_CFLAGS $MPI_CPPFLAGS" LIBS="$HDF5_LIBS $LIBS"
AC_MSG_CHECKING([for HDF5 1.10.3 or later])
AC_LINK_IFELSE([gpm_program], [_GPM_HDF5_RUN_PATHS],
  [AC_MSG_ERROR([cannot link HDF5 1.10.3 or later with $HDF5_LIBS; see config.log])])
LIBS="$HDF5_LIBS $gpm_saved_LIBS"
AC_LINK_IFELSE([gpm_program], [gpm_hdf5_version=`env -i ./conftest 2>&1` ||
  AC_MSG_ERROR([this HDF5 does not run in an empty environment, as the writer must:
$gpm_hdf5_version])])
AC_MSG_RESULT([$gpm_hdf5_version])
CPPFLAGS=$gpm_saved_CPPFLAGS LIBS=$gpm_saved_LIBS
m4_popdef([gpm_program])
gpm_hdf5_summary="$gpm_hdf5_version (from $gpm_hdf5_source)"
])
