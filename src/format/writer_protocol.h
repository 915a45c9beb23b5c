/* What the merge sends to the writer process, over a socket that is the writer's stdin.
 *
 * The stream is made of blocks: GPM_BLOCK_BEGIN, the texts in order of index, the rows of sites,
 * nodes and metadata, then each rank's rows in order of rank, the bins, the summary and
 * GPM_BLOCK_END. The writer answers with GPM_REPLY_DONE once the file has its final name, followed
 * by a NUL and that name; or else with what went wrong. While it works, it also sends
 * GPM_REPLY_PROGRESS, a byte that is no part of the answer. */
#ifndef GPM_FORMAT_WRITER_PROTOCOL_H
#define GPM_FORMAT_WRITER_PROTOCOL_H

#include "src/format/journal_layout.h"

#define GPM_REPLY_DONE "done"
#define GPM_REPLY_PROGRESS '\x16'
/* Given this argument alone, the writer answers as soon as it has read GPM_BLOCK_BEGIN. */
#define GPM_WRITER_PREFLIGHT "--trial"

/* A block type below GPM_TABLE_COUNT holds whole rows of that table. */
enum {
    GPM_BLOCK_BEGIN = 0x100, /* a struct gpm_run */
    GPM_BLOCK_TEXT,          /* the next row of /strings */
    GPM_BLOCK_END,
    /* The text for the INLINE_TEXT column of the rows that follow. In that column they hold 0 for
     * this text, or -1 for none. */
    GPM_BLOCK_INLINE_TEXT,
    /* A struct gpm_sent_frame. In a FRAME column, the rank's rows that follow hold its number. */
    GPM_BLOCK_FRAME,
    /* A struct gpm_sent_instance of the present rank, up to the end of the samples that it has. */
    GPM_BLOCK_INSTANCE,
};

struct gpm_block {
    uint32_t type, size;
};

/* A struct gpm_frame_entry, with rows of /strings, or -1, in place of its `code`. A Python
 * frame has both a name and a module, which is its file; its `function` is the first line. */
struct gpm_sent_frame {
    uint32_t number, parent;
    int32_t name, module, build_id;
    uint32_t offset, function;
};

/* A struct gpm_instance, in nanoseconds, and with rows of /nodes. */
struct gpm_sent_instance {
    uint64_t key;
    double weight; /* 1 over the probability that the rank sent it */
    int64_t duration_ns, blocked_ns;
    int64_t sample_ns; /* what each sample stands for */
    int32_t node;
    uint32_t members, sample_count;
    struct gpm_sent_sample {
        int32_t node, frame, activity;
    } samples[GPM_INSTANCE_SAMPLES];
};

struct gpm_run {
    uint32_t journal_version; /* so that a writer of another release refuses */
    uint32_t ranks, complete, quiet;
    uint32_t is_private;   /* only its owner may read the profile, whatever the umask */
    uint32_t is_temporary; /* the profile is read once and removed, so it need not reach the disk */
    int32_t pid;           /* of the process that merges */
    int64_t start_wall_ns; /* of its first journal, since 1970 */
    int64_t merge_start_ns; /* by gpm_clock_ns, if the job waits for the merge; else 0 */
};

#endif
