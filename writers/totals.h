/* The statistics over all ranks that the printed summary and the ParaView grid show, accumulated
 * as the rows stream by. Rows must arrive in order of rank. For the main thread only. Running
 * out of memory is fatal. */
#ifndef GPM_WRITERS_TOTALS_H
#define GPM_WRITERS_TOTALS_H

#include "writers/name_tables.h"
#include "writers/rank_stats.h"
#include "writers/samples/sample_totals.h"

/* Each comment gives the member of gpm_stats_key, and then the value. */
enum gpm_metric {
    GPM_GPU_TIME,        /* text (a label): device time */
    GPM_KOKKOS_TIME,     /* text (a label): host time */
    GPM_MPI_TIME,        /* text (a function): time */
    GPM_REGION_TIME,     /* text (a name): time, counted once in recursive regions */
    GPM_MEMORY_PEAK,     /* text (a memory space): bytes */
    GPM_ALIVE_BYTES,     /* allocation: bytes at the end of a recovered run */
    GPM_UVM_BYTES,       /* transfer: bytes */
    GPM_UVM_TOTAL,       /* direction: bytes */
    GPM_COPY_BYTES,      /* copy: bytes */
    GPM_DROPPED_EVENTS,  /* collector: events lost; every collector has an entry */
    GPM_WARNING_PRINTED, /* text (a warning): 1 if the rank has printed it */
    GPM_OPEN_AT_END,     /* node: occurrences that had not ended */
    GPM_NEVER_TIMED,     /* text (a label): calls of a Kokkos kernel of which none was timed */
    GPM_METRIC_COUNT
};

struct gpm_totals {
    const struct gpm_name_tables *names;
    struct gpm_stats_table metrics[GPM_METRIC_COUNT];
    struct gpm_rank_stats wall_ns, mpi_ns, mpi_other_ns, gpu_ns, rss_peak_bytes; /* of /ranks */
    struct gpm_rank_stats overhead_ns; /* of /ranks too, up to the merge */
    int64_t merge_ns;                  /* what the merge and the writer have added to that */
    struct gpm_rank_stats untimed_gpu; /* counts the GPU operations with no time */
    struct gpm_map untimed_calls;      /* of the present rank, by node + 1 */
    /* Of the ranks whose collector of GPU time had to stop: when it did. */
    struct gpm_rank_stats gpu_stopped_ns;
    struct gpm_rank_stats gpu_communication_ns, gpu_exposed_ns; /* of /ranks */
    double nccl_calls, nccl_bytes;                              /* of all ranks */
    struct gpm_sample_totals sampled;
    struct gpm_map gpu_users; /* how many ranks use a GPU, by its name + 1 */
    int64_t gpu_sharers;      /* ranks whose GPU has other users */
    struct gpm_map origins;   /* of allocations, by label + 1 */
};

void gpm_totals_init(struct gpm_totals *totals, const struct gpm_name_tables *names);
/* Takes a row of any GPM_BY_RANK table. */
void gpm_totals_add_row(struct gpm_totals *totals, enum gpm_table table, const void *row);
/* Call it after the last row, and before reading any statistics. */
void gpm_totals_finish(struct gpm_totals *totals);

/* Whether allocations with this label were made under several nodes. */
bool gpm_totals_has_several_origins(const struct gpm_totals *totals, int64_t label);
/* Whether a collector that provides the feature was active or partial on any rank. */
bool gpm_totals_has_feature(const struct gpm_totals *totals, enum gpm_feature feature);

/* The metric to which nodes of this kind add their time; GPM_METRIC_COUNT for none. */
enum gpm_metric gpm_totals_time_metric(int64_t kind);

#endif
