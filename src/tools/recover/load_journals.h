/* Copies journals and their backups into memory, since a running job goes on changing the files.
 * The program has one thread. A file that cannot be used is reported on stderr and skipped;
 * running out of memory ends the program. */
#ifndef GPM_TOOLS_RECOVER_LOAD_JOURNALS_H
#define GPM_TOOLS_RECOVER_LOAD_JOURNALS_H

#include "src/merge/journal_reader.h"

/* Takes a folder or one file, and appends a struct gpm_journal_reader for each journal of a run.
 * It also reads the merge folders that lie in that folder, or that the journals name: there are the
 * journals of the ranks that have ended. False if the path cannot be read at all. */
bool gpm_load_journals(const char *path, struct gpm_array *readers);

/* From now on, the copy of a journal whose process runs on this host gets a heartbeat at the moment
 * of copying, so that its times cover as much of the run as its counts do. */
void gpm_load_up_to_the_present(void);

/* Whether the journal was read from a backup. */
bool gpm_is_from_backup(const struct gpm_journal_reader *reader);

/* An aligned buffer for a journal's bytes, for free() to release; NULL if memory ran out. */
void *gpm_load_allocate(size_t size);

/* Returns the result of an allocation, and ends the program if that is NULL. */
void *gpm_or_exit(void *memory);

#endif
