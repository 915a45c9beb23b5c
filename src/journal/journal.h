/* This process's journal: a mapping that never moves and is never unmapped, backed by a file as
 * far as there is room for one. Any thread may append once gpm_journal_open has returned. */
#ifndef GPM_JOURNAL_JOURNAL_H
#define GPM_JOURNAL_JOURNAL_H

#include "src/base/compiler.h"
#include "src/format/journal_layout.h"

#include <limits.h>
#include <stddef.h>

extern GPM_HIDDEN char *gpm_journal_base;

/* `folder` may be NULL for a journal in memory alone. Fails only if no memory can be mapped. */
bool gpm_journal_open(const char *folder);

/* The host, as the names of its journals have it. */
const char *gpm_journal_host(void);

/* Measures the header's ns_per_tick again. */
void gpm_journal_calibrate(void);

/* NULL, with the cause in *error, if there is none. */
const char *gpm_journal_file(int *error);
/* Why the file could not grow, or 0. The records in it go on counting there, and later ones are in
 * memory alone. */
int gpm_journal_growth_error(void);
void gpm_journal_remove_file(void);

/* Checks whether something else has removed or replaced the file, and if so abandons the file. The
 * journal is still whole in memory. */
bool gpm_journal_is_lost(void);

/* The folder that was given to gpm_journal_open; empty for none. */
const char *gpm_journal_folder(void);
/* Makes an empty file there with a journal's name, for a copy. Returns 0 or an errno. */
int gpm_journal_create_file(char name[PATH_MAX]);

size_t gpm_journal_capacity(void);

/* Appends a record made of `head` and then `tail`, or zeros for NULL. `head` starts with a struct
 * gpm_record, which is filled in. Returns 0 if the journal is full. */
gpm_ref gpm_journal_append(enum gpm_record_type type, const void *head, size_t head_size,
                           const void *tail, size_t tail_size);

GPM_HOT void *gpm_journal_at(gpm_ref ref)
{
    return gpm_journal_base + ref;
}

GPM_HOT gpm_ref gpm_journal_ref(const void *record)
{
    return (gpm_ref)((const char *)record - gpm_journal_base);
}

GPM_HOT struct gpm_journal_header *gpm_journal_header(void)
{
    return gpm_journal_at(0);
}

/* By the header's ns_per_tick. It computes in integers, and so leaves the floating-point flags. */
int64_t gpm_ticks_to_ns(uint64_t ticks);

/* A moment on the axis of the time bins, in nanoseconds. */
GPM_HOT int64_t gpm_bins_axis_ns(uint64_t ticks)
{
    return gpm_axis_ns(gpm_journal_header(), ticks);
}

#endif
