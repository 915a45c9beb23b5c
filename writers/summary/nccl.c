#include "writers/summary/nccl.h"

#include "writers/summary/text_format.h"

#include <math.h>
#include <stdio.h>

const char *gpm_communication_title(const struct gpm_totals *totals)
{
    if (totals->nccl_calls <= 0)
        return "MPI";
    return totals->mpi_ns.max > 0 ? "MPI and NCCL calls" : "NCCL calls";
}

void gpm_print_nccl(const struct gpm_totals *totals)
{
    if (totals->nccl_calls <= 0)
        return;
    const double ranks = fmax(totals->names->run.ranks - totals->names->missing_ranks, 1);
    fprintf(stderr, "NCCL, mean of a rank: %.0f calls, %s", totals->nccl_calls / ranks,
            gpm_format_bytes(llround(fmin(totals->nccl_bytes / ranks, 0x1p62))).text);
    const struct gpm_rank_stats *all = &totals->gpu_communication_ns,
                                *exposed = &totals->gpu_exposed_ns;
    const int64_t all_ns = all->max > 0 ? gpm_rank_stats_mean(all) : 0;
    if (all_ns > 0)
        fprintf(stderr, ", %s on the GPU", gpm_format_time(all_ns).text);
    if (all_ns > 0 && exposed->ranks == all->ranks)
        fprintf(stderr, ", %s of it overlapped",
                gpm_format_share(fmax(1 - (double)gpm_rank_stats_mean(exposed) / (double)all_ns, 0))
                    .text);
    fputc('\n', stderr);
}
