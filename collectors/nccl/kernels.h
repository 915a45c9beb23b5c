/* Ties NCCL's operations to the kernels that run them, and gives them those kernels' times, which
 * the GPU collector delivers later. One kernel runs all that a group has enqueued on a
 * communicator, and its time is divided among them by bytes. Any thread that has a gpm_thread may
 * call these. */
#ifndef GPM_NCCL_KERNELS_H
#define GPM_NCCL_KERNELS_H

#include "collectors/nccl/communicators.h"
#include "collectors/nccl/functions.h"

/* An operation that awaits its kernel. */
struct gpm_nccl_enqueued {
    struct gpm_nccl_row *row; /* NULL while measuring is paused */
    int64_t bytes;
    int64_t collectives; /* how many the communicator had, with this one */
    /* These three are set in the last operation of a launch. */
    uint64_t launch_before; /* when the communicator's instance before was launched; 0 for none */
    uint32_t fused;         /* how many operations the launch has */
    bool is_instance;       /* for the sample of collectives */
    uint8_t function;
    bool is_captured;
    bool is_described; /* gpm_nccl_describe has found it */
    bool is_awaited;   /* its kernel has yet to be launched or to end */
};

/* For these two, the caller holds the communicator's lock. The second is for an operation whose end
 * will not be seen: /nccl_communicators.finished is then unknown until a later one ends. */
void gpm_nccl_lose_track(struct gpm_nccl_communicator *communicator);
void gpm_nccl_enqueue(struct gpm_nccl_communicator *communicator,
                      struct gpm_nccl_enqueued operation);

/* This thread's next launch is of the kernel for what has been enqueued. With nothing enqueued, it
 * is a further kernel for the operations before. Returns whether it asked for the kernel's time. */
bool gpm_nccl_launch(struct gpm_nccl_communicator *communicator);
/* What has been enqueued gets no kernel that we could time. */
void gpm_nccl_skip_launch(struct gpm_nccl_communicator *communicator);
/* Follows a gpm_nccl_launch that returned true, where it is not certain that a launch came. */
void gpm_nccl_end_launch(struct gpm_nccl_communicator *communicator);

/* The program begins to abort a communicator, which ends its kernels unfinished. NCCL tells which
 * one only afterwards, so it is taken to be any whose kernel has been running for long. */
void gpm_nccl_note_abort(void);

/* What NCCL tells of an operation after its launch. The algorithm and protocol may be NULL. */
struct gpm_nccl_task {
    enum gpm_nccl_function function;
    struct gpm_nccl_elements elements;
    const char *algorithm, *protocol;
};

/* Adds that to the row of the operation, which is found by its function and size. */
void gpm_nccl_describe(struct gpm_nccl_communicator *communicator,
                       const struct gpm_nccl_task *task);

/* Whether the last operation that was enqueued was captured into a graph. */
bool gpm_nccl_was_capturing(struct gpm_nccl_communicator *communicator);

#endif
