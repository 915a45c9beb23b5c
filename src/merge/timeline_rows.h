/* One rank's /timeline, /timeline_fields, /timeline_messages and /clocks. The rows stream, a chunk
 * at a time. */
#ifndef GPM_MERGE_TIMELINE_ROWS_H
#define GPM_MERGE_TIMELINE_ROWS_H

#include "src/merge/journal_reader.h"

/* Adds the texts that the events need to the dictionary. */
void gpm_timeline_define_texts(struct gpm_journal_reader *reader,
                               struct gpm_dictionary *dictionary);

/* False if memory ran out. */
bool gpm_write_timeline_rows(const struct gpm_journal_reader *reader,
                             const struct gpm_dictionary *dictionary, struct gpm_byte_sink *sink);

#endif
