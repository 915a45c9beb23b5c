/* Tells whether a journal's process is running on this host. Such a journal's counts are those of
 * the moment at which it is read, while its last heartbeat may be a second old. The program has one
 * thread. */
#ifndef GPM_TOOLS_RECOVER_LIVE_JOURNAL_H
#define GPM_TOOLS_RECOVER_LIVE_JOURNAL_H

#include "src/format/journal_layout.h"

/* The present moment on the journal's clock. 0 if the process has ended, is stopped, or runs on
 * another host. */
uint64_t gpm_live_journal_now(const struct gpm_journal_header *header);

#endif
