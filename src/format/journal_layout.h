/* The bytes of a journal: a header, then records end to end.
 *
 * Records refer to one another by offset from the start, with 0 for none, and as a rule to earlier
 * ones. A record is published, by raising `used`, once it is whole; its counters then change in
 * place. The process writes its journal through a file mapping, so the journal outlives a crash;
 * the merge and recovery read it. A change to a struct or constant here needs a new
 * GPM_LAYOUT_REVISION. */
#ifndef GPM_FORMAT_JOURNAL_LAYOUT_H
#define GPM_FORMAT_JOURNAL_LAYOUT_H

#include "src/format/schema.h"

#include <stdbool.h>
#include <stdint.h>

#define GPM_JOURNAL_MAGIC "gprofmpi"
#define GPM_JOURNAL_SUFFIX ".journal"
#define GPM_BACKUP_SUFFIX ".journals"             /* a backup: several journals, end to end */
#define GPM_MERGE_FOLDER_PREFIX ".gprof_mpi.job." /* see src/runtime/file_merge/merge_folder.h */
#define GPM_ROLL_FOLDER_PREFIX ".gprof_mpi.roll_call."

enum {
    GPM_LAYOUT_REVISION = 13,
    GPM_RECORD_ALIGNMENT = 64, /* a cache line, so that threads never share one */
    GPM_USAGE_BINS = 128,      /* of a memory space's use over time */
    GPM_BINS = 64,             /* time bins of a run */
    GPM_FIRST_BIN_SHIFT = 20,  /* bins are 1 << shift nanoseconds wide */
    GPM_LAST_BIN_SHIFT = 56,
    GPM_CHUNK_EVENTS = 341,     /* as many as fit a record of 16 KiB */
    GPM_MAX_FIELD_BYTES = 1024, /* of an NVTX field's text in the timeline */
};

/* The offset of a record in its journal; 0 for none. */
typedef uint32_t gpm_ref;

/* A hash of GPM_LAYOUT_REVISION and the schema, so that a release reads only its own journals. */
uint32_t gpm_journal_version(void);

/* A moment on both this rank's clock and the job's time axis. */
struct gpm_clock_alignment {
    uint64_t ticks; /* 0 if none was taken */
    int64_t job_ns, error_ns;
};

struct gpm_tick_window {
    uint64_t start, end;
};

struct gpm_journal_header {
    _Alignas(GPM_RECORD_ALIGNMENT) char magic[8];
    uint32_t version; /* gpm_journal_version */
    uint32_t used;    /* the bytes of the header and all published records */
    uint64_t run;     /* the run id, the same on all ranks of a job */
    uint64_t launch;  /* what `run` is until the ranks have agreed on it in MPI_Init */
    int64_t started;  /* seconds since 1970 */
    int32_t rank, ranks;
    uint64_t start_ticks; /* when the library was loaded */
    uint64_t end_ticks;   /* 0 until the profile has ended */
    uint64_t alive_ticks; /* the last heartbeat, which may come after the end */
    double ns_per_tick;
    gpm_ref program;                 /* its name */
    uint32_t has_stopped;            /* the process will record no more, and make no more backups */
    struct gpm_tick_window timeline; /* what it covers; `end` is 0 if there is no timeline */
    struct gpm_clock_alignment alignments[2]; /* taken in MPI_Init and MPI_Finalize */
    int64_t start_ns;                         /* start_ticks on the time bins' axis */
    int64_t cost_ns; /* of all profiling so far; see src/record/event_cost.h */
    /* What tells apart processes that have the same run id and rank. */
    int64_t start_wall_ns;     /* start_ticks, in nanoseconds since 1970 */
    int64_t launcher_start_ns; /* see struct gpm_job_identity */
    uint64_t command;          /* a hash of the command line */
    int32_t pid, rank_pid;     /* see struct gpm_job_identity */
    uint32_t pid_namespace;    /* its inode number */
    uint32_t is_helper;
    uint32_t is_merge_off;      /* only recovery may take this journal */
    uint32_t samples_suffice;   /* it is worth a profile even with no event */
    uint32_t has_outgrown_file; /* the file could not grow, so later records are in memory alone */
    /* Paths, once the process takes part in the merge from files. */
    gpm_ref merge_folder, output;
};

enum gpm_record_type {
    GPM_RECORD_TEXT = 1,
    GPM_RECORD_SITE,
    GPM_RECORD_NODE,
    GPM_RECORD_ROW,
    GPM_RECORD_MEMORY_SPACE,
    GPM_RECORD_ALLOCATION_GROUP,
    GPM_RECORD_EVENTS,
    GPM_RECORD_NODE_BINS,
    GPM_RECORD_BINNED_ROWS,
    GPM_RECORD_LAUNCH_SAMPLE,
    GPM_RECORD_MODULE,
    GPM_RECORD_FRAMES,
    GPM_RECORD_SAMPLES,
    GPM_RECORD_PYTHON_FUNCTION,
    GPM_RECORD_INSTANCES,
    GPM_RECORD_POLL_ESTIMATE,
};

struct gpm_record {
    uint32_t type; /* enum gpm_record_type */
    uint32_t size; /* of the whole record, padded to GPM_RECORD_ALIGNMENT */
};

struct gpm_text {
    struct gpm_record record;
    char bytes[]; /* ends with a NUL */
};

/* The executable or a shared object. */
struct gpm_module_record {
    struct gpm_record record;
    gpm_ref path, build_id;
};

struct gpm_python_function {
    struct gpm_record record;
    gpm_ref name, file;
    uint32_t first_line; /* 0 for unknown */
};

/* A call site: a return address, as an offset in a module. Or else `module` is a Python function,
 * and `offset` is the line, or 0. */
struct gpm_site {
    struct gpm_record record;
    uint64_t offset;
    gpm_ref module;
};

/* A node's tag tells it from its siblings of the same name. From the lowest bit up, it holds the
 * kind, the role, the operation, some flags, and a number that is the collector's to use. A bare
 * kind is a tag too, with the role work. */
enum {
    GPM_TAG_KIND = 0x3f,
    GPM_TAG_ROOT = 0x3f, /* in place of a kind: the top of one thread's tree */
    GPM_TAG_ROLE_SHIFT = 6,
    GPM_TAG_OPERATION_SHIFT = 10,
    GPM_TAG_CLASS = (1 << 14) - 1, /* the kind, role and operation: what /nodes keeps of a tag */
    GPM_TAG_MAIN = 1 << 14,        /* on a root: its thread is the main thread */
    GPM_TAG_BLOCKS = 1 << 15,      /* a call that may wait for another rank */
    GPM_TAG_PAIRWISE = 1 << 16,    /* a call that blocks while it moves a single message */
    GPM_TAG_BARRIERED = 1 << 17,   /* a collective that GPROF_MPI_BARRIER applies to */
    GPM_TAG_NUMBER_SHIFT = 18,
};
_Static_assert((int)GPM_KIND_COUNT < GPM_TAG_ROOT && GPM_ROLE_COUNT <= 16 && GPM_OP_COUNT <= 16,
               "the enums must fit their bits of a tag");

#define GPM_TAG(kind, role, operation)                                                             \
    ((uint32_t)(kind) | (role) << GPM_TAG_ROLE_SHIFT | (operation) << GPM_TAG_OPERATION_SHIFT)

static inline uint32_t gpm_tag_role(uint32_t tag)
{
    return tag >> GPM_TAG_ROLE_SHIFT & 0xf;
}

static inline uint32_t gpm_tag_operation(uint32_t tag)
{
    return tag >> GPM_TAG_OPERATION_SHIFT & 0xf;
}

static inline bool gpm_tag_has(uint32_t tag, enum gpm_kind_trait trait)
{
    return gpm_kind_has(tag & GPM_TAG_KIND, trait);
}

/* In gpm_node.opened, for a node that is on the stack but not being measured. */
enum { GPM_OPEN_UNMEASURED = 1 };
/* In gpm_node.return_address, once the module of its site has been unloaded. */
#define GPM_NO_RETURN_ADDRESS UINT64_MAX

/* One thread's counters for one call path. Times are in ticks, except that the
 * gpu_ kinds hold nanoseconds. The merge adds up nodes that have the same path. */
struct gpm_node {
    struct gpm_record record;
    gpm_ref parent;
    uint32_t tag;
    /* Predictions from last time: the first child entered, and the sibling entered next. */
    gpm_ref first, next;
    union {
        uint64_t return_address; /* on a root: its thread's number; with a `mark`: the word there */
        uint64_t kernel_id;      /* of a GPU kernel; see struct gpm_gpu_request */
        gpm_ref inferred_parent; /* of GPM_INFERRED: its parent in the file */
    };
    uint64_t opened;         /* when it was entered; 0 while it is closed */
    int64_t timed;           /* the number of occurrences that were timed */
    int64_t total, min, max; /* of their times */
    uint64_t squares_low;    /* the sum of their squared times, modulo 2^64 */
    int64_t bytes;
    union {
        int64_t bytes_received;
        int64_t next_caller_sample; /* of a GPU kernel; see src/device/launch_callers.h */
    };
    int64_t untimed; /* occurrences only counted; below 0 if it times what another node counted */
    union {
        int64_t wait; /* with GPM_TAG_BARRIERED: the time in the added barrier */
        int64_t
            unrecorded; /* of GPU work: the part of `untimed` that never had a record to wait for */
        int64_t bounded; /* of a deep copy or non-blocking call: how many added only a bound */
        struct {
            int32_t source, destination; /* of the call in progress: world rank + 1, or 0 */
        } peers;
    };
    gpm_ref name;
    /* The row that it used last; or a launch class; or a poll's gpm_poll_estimate. */
    gpm_ref cached_row;
    uint64_t bin_end; /* when its open (latest) time bin ends, in ticks */
    /* The hot path reads only the two cache lines above. */
    uint64_t squares_high; /* the rest of that sum; doubles would raise the program's flags */
    gpm_ref site;
    uint32_t depth;
    gpm_ref bins;           /* a later gpm_node_bins; 0 while all lies in the open bin */
    uint8_t bin, bin_shift; /* the open bin; the shift is 0 until there is one */
    uint8_t is_unbinned;    /* past GPM_MAX_BINNED_NODES */
    uint8_t is_announced;   /* the event sinks were told that it began, and wait for its end */
    /* The rest is for kinds with GPM_IS_CALL; see src/record/stack_frames.h. */
    uint8_t is_in_call;   /* this node or one above it is of such a kind */
    uint8_t abandoned_as; /* the enum gpm_call_state for which it was last given up, or 0 */
    union {
        struct {
            uint64_t frame; /* the hook's GPM_RETURN_SLOT */
            uint64_t mark;  /* the address of a word that stays as it is during the call, or 0 */
            uint64_t ended; /* when another thread ended it; void unless it is after `opened` */
            uint64_t inner_call; /* the return address of the last call that MPI made within it */
        };
        struct {
            int64_t stretch_end, stretch_size, typical_ns;
        } callers; /* but this is for a GPU kernel, with `next_caller_sample` */
    };
};

/* The time of a node's untimed polls; see src/record/poll_sampling.h. `sums` is not in the tree.
 * Its parent is that node, and each of its occurrences is the time that one sample stands for, so
 * the sum of their squares is the variance. */
struct gpm_poll_estimate {
    struct gpm_node sums;
    int64_t doubt; /* a standard error besides the sampling's, in ticks */
};

struct gpm_sums {
    int64_t count, timed, total;
};

/* A node's cumulative sums, as they stood at the end of each bin before its open one. */
struct gpm_node_bins {
    struct gpm_record record;
    struct gpm_sums cumulative[GPM_BINS - 1];
};

/* A row of the table for each of GPM_BINS bins. Bins are 1 << shift nanoseconds wide. */
struct gpm_binned_rows {
    struct gpm_record record;
    uint32_t table, shift;
    int64_t rows[];
};

/* The column of such a row that, in place of the rank, says whether the bin is in use. */
enum { GPM_BIN_IN_USE };

/* A class of launches under GPROF_MPI_BUDGET, in nanoseconds. See launch_estimate.h. The record may
 * go on with what the recording process needs. */
struct gpm_launch_sample {
    struct gpm_record record;
    gpm_ref node;
    int64_t timed;                      /* by a record or by events */
    double sum, squares;                /* of those times */
    double measured_ns;                 /* the sum of those that events gave */
    int64_t stretches;                  /* that have a timed launch */
    int64_t last_first;                 /* where the last of them begins */
    int64_t covered;                    /* and where it ends */
    double covered_ns, covered_bias_ns; /* for the launches up to there */
    double last_ns, last_bias_ns;       /* for each launch after them */
    double weight, steps;               /* sums over the stretches, for the variance */
    double unexpected_ns;               /* of waits that the times do not explain */
    int64_t launches;                   /* that had no record */
};

/* One row of a table of the schema, with a value for each column. */
struct gpm_row {
    struct gpm_record record;
    uint64_t table;
    int64_t values[];
};

/* The use of one memory space. Bin i of `usage` starts i << shift ticks after the start. */
struct gpm_memory_space {
    struct gpm_record record;
    gpm_ref name, peak_node;
    int64_t bytes, peak_bytes;
    uint64_t peak_ticks; /* since start_ticks */
    uint64_t peaks;      /* how many new peaks there have been */
    uint64_t needs;      /* the feature without which changes to the space are not seen; or 0 */
    uint32_t shift, last_bin;
    int64_t usage[GPM_USAGE_BINS]; /* the most bytes in each bin */
};

struct gpm_amount {
    int64_t count, bytes;
};

/* The allocations that share a space, label and origin. A new peak touches no group: each group
 * saves what it held at the peak when it next changes. */
struct gpm_allocation_group {
    struct gpm_record record;
    gpm_ref space, label, origin;
    struct gpm_amount alive, saved;
    uint64_t saved_at_peak; /* the space's `peaks` when `saved` was taken */
};

/* Kinds beyond enum gpm_event_kind, for NVTX payloads. FIELD starts the text of a field of the
 * event with the same node and start, and MORE_TEXT continues that text. SENT and RECEIVED are the
 * two ends of a message, for /timeline_messages. */
enum { GPM_EVENT_FIELD = GPM_EVENT_COUNT, GPM_EVENT_MORE_TEXT, GPM_EVENT_SENT, GPM_EVENT_RECEIVED };
#define GPM_NO_NUMBER UINT32_MAX

/* One entry of the timeline. Times are in ticks, and `kind` selects the members of the unions. */
struct gpm_event {
    uint64_t start;
    union {
        struct {
            uint64_t end;
            int64_t bytes;
            union {
                uint64_t launch;  /* of GPU work: when the host launched it; 0 for unknown */
                uint64_t channel; /* of a message */
                struct {
                    gpm_ref space, label;
                };
            };
        };
        char text[24];
    };
    union {
        gpm_ref node;
        uint32_t number; /* of a message in its channel, or GPM_NO_NUMBER */
    };
    union {
        int32_t peer;
        uint32_t stream;
        gpm_ref field;
    };
    int32_t thread;
    uint16_t device, kind;
};

/* A chunk of the timeline. Its events may refer to later records, since chunks are reused. */
struct gpm_timeline_chunk {
    struct gpm_record record;
    uint32_t count;
    struct gpm_event events[GPM_CHUNK_EVENTS];
};

/* Entries of the sampler, numbered from 1 through all the chunks of their type. Each starts with
 * its key. They may refer to later records, since a chunk fills gradually. */
enum { GPM_CHUNK_ENTRIES = 512, GPM_ENTRY_KEY_BYTES = 12 };

struct gpm_entry_chunk {
    struct gpm_record record;
    uint32_t count;
    uint64_t entries[];
};

/* In a frame's offset: only the function is known, and no instruction in it. */
#define GPM_WHOLE_FUNCTION (UINT32_C(1) << 31)
/* In a frame's function: it is the program's main, even if that has no symbol. */
#define GPM_MAIN_FUNCTION (UINT32_C(1) << 31)

/* In GPM_RECORD_FRAMES: a node of the tree of sampled stacks. */
struct gpm_frame_entry {
    uint32_t parent;   /* an earlier frame; 0 for none */
    gpm_ref code;      /* a module, a Python function, or a text for frames that are not kept */
    uint32_t offset;   /* of the instruction in the module; in Python, the line or 0 */
    uint32_t function; /* the offset at which its function starts; 0 for unknown */
};

/* In GPM_RECORD_SAMPLES. /samples describes the members. */
struct gpm_sample_entry {
    struct gpm_sample_key {
        uint32_t frame;
        gpm_ref node;
        uint8_t activity, unwound, is_blocked, is_main_thread;
    } key;
    int64_t count, time_ns;
};

enum { GPM_INSTANCE_SAMPLES = 16, GPM_CHUNK_INSTANCES = 128 };

/* One rank's part in one call of a collective in which all ranks wait for all. Its period lasts
 * from the end of the group's previous collective to the end of this one. Times are in ticks. */
struct gpm_instance {
    uint64_t key; /* a hash of the group and the call's number in it; 0 in a free slot */
    uint64_t end, period, duration;
    uint64_t blocked; /* in other communication, during the period */
    gpm_ref node;
    uint32_t members;
    /* The main thread's samples in the period, before the call: the time that they stand for, and
     * an even selection of their numbers in GPM_RECORD_SAMPLES, which ends at a 0. */
    int64_t sampled_ns; /* -1 until the sampler has looked */
    uint16_t samples[GPM_INSTANCE_SAMPLES];
};

/* The journal holds those instances for which gpm_instance_is_kept, by the greatest `threshold`. */
struct gpm_instance_chunk {
    struct gpm_record record;
    uint64_t threshold;
    struct gpm_instance instances[GPM_CHUNK_INSTANCES];
};

/* Coordinated sampling with a probability of period / threshold, or 1. The key is the random
 * number, and the members' periods are nearly equal, so they keep nearly the same instances. */
static inline bool gpm_instance_is_kept(uint64_t key, uint64_t period, uint64_t threshold)
{
    return (uint64_t)((unsigned __int128)key * threshold >> 64) <= period;
}

static inline struct gpm_amount gpm_group_at_peak(const struct gpm_allocation_group *group,
                                                  const struct gpm_memory_space *space)
{
    return group->saved_at_peak == space->peaks ? group->saved : group->alive;
}

/* A GPU operation is counted in the bins only once its record says when it ran. */
static inline struct gpm_sums gpm_node_sums(const struct gpm_node *node)
{
    return (struct gpm_sums){
        .count =
            node->timed + (gpm_tag_has(node->tag, GPM_ON_GPU) ? node->unrecorded : node->untimed),
        .timed = node->timed,
        .total = node->total};
}

static inline double gpm_tick_ns(const struct gpm_journal_header *header)
{
    double ns;
    __atomic_load(&header->ns_per_tick, &ns, __ATOMIC_RELAXED);
    return ns;
}

/* A moment on the bins' axis, which starts with the earliest rank. */
static inline int64_t gpm_axis_ns(const struct gpm_journal_header *header, uint64_t ticks)
{
    double age = ticks > header->start_ticks ? (double)(ticks - header->start_ticks) : 0;
    double ns = age * gpm_tick_ns(header) + 0.5;
    return __atomic_load_n(&header->start_ns, __ATOMIC_RELAXED) +
           (ns < 0x1p60 ? (int64_t)ns : INT64_C(1) << 60);
}

/* The shift of the narrowest bins of which GPM_BINS reach this moment. */
static inline unsigned gpm_bin_shift(int64_t ns)
{
    unsigned shift = GPM_FIRST_BIN_SHIFT;
    while (ns >> shift >= GPM_BINS)
        shift++;
    return shift;
}

static inline void gpm_node_add_time(struct gpm_node *node, int64_t time)
{
    node->timed++;
    node->total += time;
    unsigned __int128 squares = (unsigned __int128)(uint64_t)time * (uint64_t)time;
    uint64_t high = (uint64_t)(squares >> 64);
    high += __builtin_add_overflow(node->squares_low, (uint64_t)squares, &node->squares_low);
    if (__builtin_expect(high != 0, 0))
        node->squares_high += high;
    if (time < node->min)
        node->min = time;
    if (time > node->max)
        node->max = time;
}

#endif
