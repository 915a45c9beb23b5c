/* The journal index: which journals were found, and which of them make the profile. It is a
 * struct gpm_array of struct gpm_journal_info. Every process of a recovery holds the same index,
 * and so makes the same choice. The program has one thread. Running out of memory ends it. */
#ifndef GPM_TOOLS_RECOVER_JOURNAL_INDEX_H
#define GPM_TOOLS_RECOVER_JOURNAL_INDEX_H

#include "src/merge/merge.h"
#include "src/merge/run_split.h"

#include <stdio.h>

struct gpm_journal_info {
    uint64_t run, launch, last_ticks;
    int64_t started;
    struct gpm_lifetime lifetime;
    int32_t rank, ranks, pid;
    int32_t owner;          /* the process of the recovery that has loaded the journal */
    uint32_t index;         /* among that process's readers */
    uint32_t size;          /* in bytes */
    bool has_agreed_run_id; /* `run` is the ID that the ranks agreed on in MPI_Init */
    bool is_damaged, is_helper, is_aligned, is_backup;
    bool is_live;   /* its process runs on the owner's host */
    bool has_ended; /* its profile has, as in MPI_Finalize */
    char program[42];
};

struct gpm_journal_info gpm_journal_info_of(const struct gpm_journal_reader *reader, int owner,
                                            size_t index);

/* Keeps the best journal of each process, tells apart runs that share an ID, and sorts by run and
 * rank. Returns the number of runs. */
size_t gpm_journal_index_deduplicate(struct gpm_array *journals);

/* Drops the runs of ranks' helper processes, unless there are no others. Returns the number of runs
 * that are left. */
size_t gpm_journal_index_drop_helpers(struct gpm_array *journals);

/* Prints a line for each run of a deduplicated index. */
void gpm_journal_index_print_runs(const struct gpm_array *journals, FILE *stream);

/* Prints a heading, and a line for each process of a deduplicated index, with tabs between the
 * columns. */
void gpm_journal_index_print_processes(const struct gpm_array *journals, FILE *stream);

/* Keeps the journals of these runs, a struct gpm_array of uint64_t, and joins them as one run. */
void gpm_journal_index_select_runs(struct gpm_array *journals, const struct gpm_array *runs);

/* The rest are for an index of one run. */

/* The job's number of ranks. */
uint32_t gpm_journal_index_job_size(const struct gpm_array *journals);

struct gpm_wall_clock gpm_journal_index_wall_clock(const struct gpm_array *journals);

/* Prints a line for each of this owner's readers that the index does not have. */
void gpm_journal_index_report_unused(const struct gpm_array *journals,
                                     const struct gpm_array *readers, int owner);

#endif
