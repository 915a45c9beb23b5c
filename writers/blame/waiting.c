#include "writers/blame/waiting.h"

#include "writers/blame/explain.h"
#include "writers/fatal.h"

#include <math.h>
#include <stdlib.h>

void gpm_waiting_init(struct gpm_waiting *waiting, const struct gpm_name_tables *names)
{
    gpm_rank_rows_init(&waiting->rows, names);
    waiting->instances = (struct gpm_array)GPM_ARRAY_OF(struct gpm_sent_instance);
    gpm_waits_init(&waiting->waits, names);
    gpm_summaries_init(&waiting->summaries, names);
    gpm_matching_init(&waiting->matching, &waiting->summaries.causes, &waiting->waits);
}

void gpm_waiting_add_row(struct gpm_waiting *waiting, enum gpm_table table, const void *row)
{
    gpm_rank_rows_add(&waiting->rows, table, row);
}

void gpm_waiting_add_instance(struct gpm_waiting *waiting, const struct gpm_sent_instance *instance)
{
    *(struct gpm_sent_instance *)gpm_or_fail(gpm_array_add(&waiting->instances, 1)) = *instance;
}

void gpm_waiting_end_rank(struct gpm_waiting *waiting)
{
    const int64_t rank = waiting->rows.rank.rank;
    if (rank >= 0) {
        const int32_t role =
            gpm_summaries_add(&waiting->summaries, &waiting->rows, &waiting->waits)->role;
        for (size_t i = 0; i < waiting->instances.count; i++)
            gpm_matching_add(&waiting->matching, (int32_t)rank, role,
                             gpm_array_at(&waiting->instances, i));
    }
    gpm_rank_rows_reset(&waiting->rows);
    waiting->instances.count = 0;
}

static bool has_communicated(const struct gpm_rank_summary *rank)
{
    return rank->has_started_mpi || rank->waiting_ns + rank->latency_ns + rank->transfer_ns > 0;
}

static int64_t whole_ns(double ns)
{
    return llround(fmin(fmax(ns, 0), 0x1p62));
}

static void write_ranks(const struct gpm_rank_summaries *summaries, const struct gpm_debts *debts,
                        const double *caused_ns, struct gpm_hdf5_file *file)
{
    for (uint32_t number = 0; number < summaries->names->run.ranks; number++) {
        const struct gpm_rank_summary *rank = &summaries->ranks[number];
        if (has_communicated(rank))
            gpm_hdf5_append(file, GPM_TABLE_rank_waits,
                            &GPM_FILE_ROW(rank_waits, .rank = number, .role = rank->role,
                                          .waiting_ns = whole_ns(rank->waiting_ns),
                                          .polling_ns = whole_ns(rank->polling_ns),
                                          .latency_ns = whole_ns(rank->latency_ns),
                                          .transfer_ns = whole_ns(rank->transfer_ns),
                                          .late_rank = debts->chains[number].late_rank,
                                          .caused_ns = whole_ns(caused_ns[number])));
    }
}

void gpm_waiting_finish(struct gpm_waiting *waiting, struct gpm_blame *blame,
                        struct gpm_hdf5_file *file)
{
    struct gpm_rank_summaries *summaries = &waiting->summaries;
    const uint32_t ranks = summaries->names->run.ranks;
    gpm_matching_finish(&waiting->matching);
    gpm_waits_write(&waiting->waits, file);
    gpm_summaries_finish(summaries, &waiting->waits);
    uint32_t communicating = 0;
    for (uint32_t number = 0; number < ranks; number++)
        communicating += has_communicated(&summaries->ranks[number]);
    if (communicating < 2)
        return;
    struct gpm_debts debts = gpm_find_debts(summaries, &waiting->matching);
    double *caused_ns = gpm_or_fail(calloc(ranks, sizeof *caused_ns));
    gpm_explain_debts(&debts, summaries, &waiting->matching, blame, caused_ns);
    write_ranks(summaries, &debts, caused_ns, file);
    free(caused_ns);
    gpm_debts_free(&debts);
}
