/* A rank's sampled stacks, on their way to the writer. Each rank sends its own tree of frames, and
 * the writer unites them, so the merge holds none but its own.
 *
 * A large job would have more rows of /samples than anyone can read. Past a rank's share of
 * GPM_MAX_JOB_SAMPLE_ROWS, its lighter rows are themselves sampled, in proportion to their time.
 * Every sum of times keeps its expected value. A row's count is not scaled. The same holds for
 * /gpu_idle, which is sent here because it has stacks. */
#ifndef GPM_MERGE_SAMPLE_ROWS_H
#define GPM_MERGE_SAMPLE_ROWS_H

#include "src/format/writer_protocol.h"
#include "src/merge/journal_reader.h"

/* After gpm_reader_define: adds the names of modules and functions to the dictionary. */
void gpm_samples_define_texts(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary);

/* The instances of collectives follow, since they refer to frames. /last_stacks gets rows only if
 * the run is not complete. False if memory ran out. */
bool gpm_write_sample_rows(const struct gpm_journal_reader *reader,
                           const struct gpm_dictionary *dictionary, const struct gpm_run *run,
                           struct gpm_byte_sink *sink);

#endif
