private_PROGRAMS += gprof-mpi-writer
gprof_mpi_writer_SOURCES = \
	writers/blame/causes.c writers/blame/causes.h \
	writers/blame/debts.c writers/blame/debts.h \
	writers/blame/explain.c writers/blame/explain.h \
	writers/blame/matching.c writers/blame/matching.h \
	writers/blame/polling.c writers/blame/polling.h \
	writers/blame/rank_rows.c writers/blame/rank_rows.h \
	writers/blame/rank_summaries.c writers/blame/rank_summaries.h \
	writers/blame/roles.c writers/blame/roles.h \
	writers/blame/waiting.c writers/blame/waiting.h \
	writers/summary/blame.c writers/summary/blame.h \
	writers/blame/table.c writers/blame/table.h \
	writers/fatal.c writers/fatal.h writers/hdf5/atomic_rename.c writers/hdf5/atomic_rename.h \
	writers/hdf5/checksum_trailer.c writers/hdf5/checksum_trailer.h \
	writers/hdf5/chunk_deflate.c writers/hdf5/chunk_deflate.h writers/hdf5/compress_pool.c \
	writers/hdf5/compress_pool.h writers/hdf5/table_reader.c writers/hdf5/table_reader.h \
	writers/hdf5/tables.c writers/hdf5/tables.h writers/main.c writers/name_tables.c \
	writers/name_tables.h writers/nccl_hangs.c writers/nccl_hangs.h \
	writers/summary/nccl.c writers/summary/nccl.h \
	writers/summary/nccl_hangs.c writers/summary/nccl_hangs.h \
	writers/progress.c writers/progress.h writers/rank_stats.c \
	writers/rank_stats.h writers/samples/charged_frame.c writers/samples/charged_frame.h \
	writers/samples/frames.c writers/samples/frames.h writers/samples/last_places.c \
	writers/samples/last_places.h writers/samples/sample_summary.c \
	writers/samples/sample_summary.h writers/samples/sample_totals.c \
	writers/samples/sample_totals.h writers/stream_reader.c writers/stream_reader.h \
	writers/summary/caveats.c writers/summary/caveats.h writers/summary/functions.c \
	writers/summary/functions.h writers/summary/last_seen.c writers/summary/last_seen.h \
	writers/summary/memory.c writers/summary/memory.h writers/summary/print.c \
	writers/summary/print.h writers/summary/table.c writers/summary/table.h \
	writers/summary/text_format.c writers/summary/text_format.h writers/summary/time_split.c \
	writers/summary/time_split.h writers/symbols/debug_info.h writers/symbols/demangle.c \
	writers/symbols/elf_file.c writers/symbols/elf_file.h writers/symbols/symbol_table.c \
	writers/symbols/symbol_table.h writers/symbols/symbols.c writers/symbols/symbols.h \
	writers/totals.c writers/totals.h writers/vtkhdf/array.c writers/vtkhdf/array.h \
	writers/vtkhdf/cell_data.c writers/vtkhdf/cell_data.h writers/vtkhdf/grid.c \
	writers/vtkhdf/grid.h writers/vtkhdf/positions.c writers/vtkhdf/positions.h \
	writers/waits.c writers/waits.h
gprof_mpi_writer_SOURCES += writers/estimate_error.h writers/gpu_idle.c writers/gpu_idle.h
gprof_mpi_writer_SOURCES += writers/digest.c writers/digest.h \
	writers/job_figures.c writers/job_figures.h
if HAVE_LIBDW
gprof_mpi_writer_SOURCES += writers/symbols/debug_info_libdw.c
else
gprof_mpi_writer_SOURCES += writers/symbols/debug_info_none.c
endif
# The header of a parallel HDF5 includes mpi.h.
gprof_mpi_writer_CPPFLAGS = $(AM_CPPFLAGS) $(HDF5_CFLAGS) $(MPI_CPPFLAGS) $(LIBDW_CFLAGS) \
	$(ZLIB_CFLAGS)
gprof_mpi_writer_LDADD = libcommon.la $(HDF5_LIBS) $(LIBDW_LIBS) $(ZLIB_LIBS) -lm -lstdc++
