/* The limits on what one process records. doc/reference/limits.md says what happens past each. */
#ifndef GPM_FORMAT_LIMITS_H
#define GPM_FORMAT_LIMITS_H

enum {
    GPM_MAX_JOURNAL_BYTES = 1 << 30,
    GPM_MAX_RANKS = 1 << 22,
    GPM_MAX_LABEL_BYTES = 1 << 20,
    GPM_MAX_LABELS = 250000,
    GPM_MAX_ALL_LABEL_BYTES = 128 << 20,
    GPM_MAX_NUMBERED_LABELS = 128, /* of NVTX, that differ only in their numbers */
    GPM_MAX_LABELS_WITH_IDS = 8,   /* the same, where the numbers are called id or seq */
    GPM_MAX_NODES = 500000,
    GPM_MAX_BINNED_NODES = 20000,
    GPM_MAX_DEPTH = 256,
    GPM_MAX_ROWS_PER_TABLE = 100000,
    GPM_MAX_ALLOCATION_GROUPS = 250000,
    GPM_MAX_FREED_RANGES = 16384,
    GPM_HISTORY_CHANGES = 1 << 17,
    GPM_MAX_PENDING_LAUNCHES = 1 << 16,
    GPM_MAX_BLOCKING_CALLS = 1 << 17,
    GPM_MAX_HELD_OPERATIONS = 1 << 16,
    GPM_MAX_HOST_GAPS = 1 << 15,
    GPM_MAX_TIMED_LAUNCHES = 2048, /* that events time, and that have not yet been read */
    GPM_MAX_TIMED_CONTEXTS = 32,
    GPM_MAX_MODELLED_CALLS = 1 << 16, /* launches and waits in a tenth of a second */
    GPM_MAX_GRAPH_LAUNCHES = 1 << 17,
    GPM_MAX_PAUSE_CHANGES = 1024,
    GPM_MAX_DETACHED_RANGES = 1 << 16,
    GPM_MAX_GPUS = 64,
    GPM_MAX_NCCL_COMMUNICATORS = 4096,
    GPM_NCCL_LAST_CALLS = 128,
    GPM_MAX_PROBED_KERNELS = 500,
    GPM_MAX_PYTHON_FUNCTIONS = 1 << 15,
    GPM_MAX_PYTHON_NAME_BYTES = 8 << 20,
    GPM_MAX_FRAMES = 1 << 16,
    GPM_MAX_SAMPLE_ENTRIES = 1 << 15,
    GPM_MAX_JOB_SAMPLE_ROWS = 1 << 21,
    GPM_MAX_INSTANCES = 1 << 13,
    GPM_MAX_JOB_INSTANCES = 1 << 21,
    GPM_MAX_COLLECTIVE_GROUPS = 1024,
    GPM_MAX_PEER_WAITS = 1024,
    GPM_MAX_FILES = 128,
    GPM_RECENT_STACKS = 16,
    GPM_UVM_WAITING = 1 << 16,
    GPM_UVM_INTERVALS = 1 << 16,
    GPM_UVM_PREFETCHES = 1 << 12,
};

/* What the merge keeps apart over all ranks: texts, sites and nodes together, and the texts' bytes.
 * One rank's always fit. */
enum { GPM_MAX_JOB_ITEMS = 1 << 20, GPM_MAX_JOB_TEXT_BYTES = 192 << 20 };

/* The journals of dead runs are removed after the first age. Those past the second are removed,
 * oldest first, while together they exceed the size. What a dead run has left beside the profile
 * stays for longer. */
enum {
    GPM_DEAD_JOURNAL_SECONDS = 7 * 24 * 3600,
    GPM_CROWDED_JOURNAL_SECONDS = 3600,
    GPM_MAX_DEAD_JOURNAL_BYTES = 1 << 30,
    GPM_DEAD_BACKUP_SECONDS = 30 * 24 * 3600,
};

#define GPM_OVERFLOW_LABEL "(overflow)"

#endif
