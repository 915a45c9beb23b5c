/* Holds one thread's samples from its signal handler until the sampler's thread takes them. Neither
 * ever waits for the other.
 *
 * Before the profiler has started, nobody takes them. A buffer that fills then drops every second
 * sample, and keeps fewer from there on, so that it always stands for all the time that has passed.
 */
#ifndef GPM_SAMPLER_SAMPLE_BUFFER_H
#define GPM_SAMPLER_SAMPLE_BUFFER_H

#include "collectors/sampler/unwind/unwind.h"
#include "src/format/journal_layout.h"

enum { GPM_SAMPLE_BUFFER_BYTES = 1 << 20 };

struct gpm_sample {
    int64_t time_ns;            /* what it stands for */
    uint64_t ticks;             /* when it was taken */
    gpm_ref root;               /* of the thread's call tree; 0 for none */
    gpm_ref node;               /* the innermost that was open; 0 for none */
    uint32_t io_ticket;         /* for the file that its system call may have been given */
    uint32_t is_blocked;        /* else the thread was running */
    uint32_t padding;           /* so that the frames are aligned as a sample is */
    struct gpm_backtrace stack; /* a buffer holds only the frames that are in use */
};

struct gpm_sample_buffer {
    uintptr_t owner;    /* 0 for none; see lock_for_handler */
    int64_t unsaved_ns; /* what the next sample also stands for */
    int64_t least_ns;   /* what a sample must stand for to be taken */
    size_t used;
    _Alignas(struct gpm_sample) char bytes[GPM_SAMPLE_BUFFER_BYTES];
};

/* For the signal handler, whose thread has run for `time_ns`. Returns the sample to fill in, with
 * its time; or NULL, and then a later sample stands for this time too. */
struct gpm_sample *gpm_buffer_begin(struct gpm_sample_buffer *buffer, int64_t time_ns);
void gpm_buffer_commit(struct gpm_sample_buffer *buffer, const struct gpm_sample *sample);

/* Gives each sample to `take`, oldest first. It takes none while the handler is adding one. */
void gpm_buffer_drain(struct gpm_sample_buffer *buffer,
                      void (*take)(const struct gpm_sample *sample, void *context), void *context);

#endif
