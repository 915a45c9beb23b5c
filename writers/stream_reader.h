/* Reads the merge's stream (src/format/writer_protocol.h) from stdin, and hands each row to the
 * file and to the modules that aggregate rows. Ranks that left no journal get placeholder rows.
 * For the main thread only. A stream that ends early or breaks the protocol is fatal. */
#ifndef GPM_WRITERS_STREAM_READER_H
#define GPM_WRITERS_STREAM_READER_H

#include "writers/blame/waiting.h"
#include "writers/gpu_idle.h"
#include "writers/hdf5/tables.h"
#include "writers/job_figures.h"
#include "writers/nccl_hangs.h"
#include "writers/samples/sample_summary.h"
#include "writers/summary/last_seen.h"
#include "writers/totals.h"

/* Where the stream's texts and rows go. */
struct gpm_stream_consumers {
    struct gpm_name_tables names;
    struct gpm_hdf5_file file;
    struct gpm_totals totals;
    struct gpm_waiting waiting;
    struct gpm_job_figures job_figures;
    struct gpm_blame blame;
    struct gpm_gpu_idle gpu_idle;
    struct gpm_sample_summary sample_summary;
    struct gpm_last_seen last_seen;
    struct gpm_nccl_hangs nccl_hangs;
};

/* Reads GPM_BLOCK_BEGIN. */
struct gpm_run gpm_stream_read_header(void);
/* Reads the rest, up to GPM_BLOCK_END. The consumers must have been initialised. */
void gpm_stream_read_body(struct gpm_stream_consumers *consumers);

#endif
