/* A stand-in for the CUDA driver and libcupti, for machines with no GPU. It has the name of
 * the real libcupti, so the unmodified CUPTI backend binds to it in any program that links it.
 *
 * STANDIN_FAIL makes it refuse something: driver, version, subscriber, activity, counters,
 * events, switch_off and switch_on for records, or early_flush, as a running kernel would.
 * Processes whose STANDIN_HOST starts with different characters have different GPUs.
 * STANDIN_VERSION is the version that it claims, and the variable STANDIN_NEWER_CALL names the
 * driver call with that id. */
#ifndef STANDIN_H
#define STANDIN_H

#include <cupti.h>
#include <stdbool.h>
#include <stdint.h>

/* It emits the records of CUDA 13.0, or else the newest that its headers have. */
#if CUDA_VERSION < 13000
typedef CUpti_ActivityKernel9 CUpti_ActivityKernel10;
#endif
#if CUDA_VERSION < 12080
typedef CUpti_ActivityMemcpy5 CUpti_ActivityMemcpy6;
typedef CUpti_ActivityUnifiedMemoryCounter2 CUpti_ActivityUnifiedMemoryCounter3;
#endif
#if CUDA_VERSION < 12020
typedef CUpti_ActivityDevice4 CUpti_ActivityDevice5;
#endif

#define STANDIN_CONTEXT(device) ((CUcontext)(uintptr_t)(0x1000 + (device)))
#define STANDIN_GPU_MEMORY (UINT64_C(16) << 30)
#define STANDIN_NEWER_CALL (CUPTI_DRIVER_TRACE_CBID_SIZE + 3)

/* callbacks.c and activity.c: callbacks and records, one by one. Any thread may use these. */

/* What cuInit does: it calls the library that CUDA_INJECTION64_PATH names. */
void standin_start(void);
void standin_destroy_context(int device);
void standin_load_code(const void *cubin, size_t size);
void standin_unload_code(void);
/* Whether STANDIN_FAIL names this. */
bool standin_fails(const char *what);
/* A function of the real libcupti, for those that need no GPU. */
void *standin_real(const char *name);
/* For the stand-in's counters and sampler: called as each kernel runs, between the callbacks. */
extern void (*standin_on_launch)(const char *kernel, bool has_records);
extern void (*standin_on_destroy)(void); /* of a context */

struct standin_call {
    CUpti_CallbackId id;
    const void *parameters;
    const char *kernel;
    CUresult result;
    int device;
    bool is_captured;                       /* a launch that makes a graph node, and runs nothing */
    bool waits_for_host;                    /* a launch whose kernel keeps the GPU busy */
    void (*run)(struct standin_call *call); /* what the driver does between the callbacks */
    void *work;                             /* for `run` */
    uint64_t blocks_until;
    const bool *blocks_while;
};
/* Makes a driver call, and returns its correlation id. */
uint32_t standin_call(struct standin_call call);
/* How many calls have begun to wait for their `blocks_while`. */
int standin_blocked_count(void);
void standin_skip_correlation_ids(uint32_t count);

/* Buffers a record, if its kind is enabled, or was during the thread's last call. */
void standin_emit(const void *record, size_t size);
/* The same for work that is still running. Its buffer is withheld, with the finished records in it,
 * and later records stay blank, until standin_finish_work. A forced flush hands it over sooner, and
 * this record then has no times. */
void standin_emit_unfinished(const void *record, size_t size);
/* Ends all running work, and whatever keeps the GPU busy. */
void standin_finish_work(void);
/* Whether the GPU has work that waits for the host. A call that would wait for it aborts. */
void standin_set_busy(bool is_busy);
bool standin_is_busy(void);
/* CUPTI reports a fatal error and shuts down. A flush aborts after that. */
void standin_fail_fatally(void);
/* A unified-memory transfer that CUPTI reports only as those records are switched off. */
void standin_hold_transfer(uint64_t bytes);
void standin_drop_records(size_t count);
/* Whether the records of work are on. */
bool standin_has_records(void);
/* How often anyone has called cuptiActivityFlushAll. */
size_t standin_flush_count(void);
/* Hands over the buffers that are not withheld, or else an empty one. */
void standin_deliver(void);

/* CUPTI's clock is the wall clock, until it is set; then it moves only when it is set again. */
uint64_t standin_now(void);
void standin_set_time(uint64_t ns);

/* driver.c: a GPU with a stream for each thread. Work starts when the work before it has ended. */

#define STANDIN_DEVICE_BASE (UINT64_C(1) << 56)
/* The driver knows addresses from here up to the device's as pinned. */
#define STANDIN_PINNED_BASE (UINT64_C(1) << 55)

/* How long the host takes to launch work or record an event, before the GPU sees it; 0 at first. */
void standin_set_launch_ns(uint64_t ns);
/* Returns when the work starts. */
uint64_t standin_enqueue(uint64_t ns);
/* Launches the kernel until the budget has switched the records off, and returns how often. That
 * needs the stand-in's libcuda.so.1 in the process, and is quick with
 * GPROF_MPI_TEST_SHORT_WINDOW=1. */
long standin_launch_until_sampled(const char *name, uint64_t ns);

CUpti_ActivityKernel10 standin_kernel_record(const char *name, uint32_t correlation, uint64_t start,
                                             uint64_t end);
/* Makes the launch call, and emits no record. */
uint32_t standin_launch(const char *name);
/* Makes the launch call, and emits the kernel's record. */
void standin_kernel(const char *name, uint64_t ns);
void standin_memset(uint64_t bytes, uint64_t ns);
/* It blocks. Addresses from standin_malloc are the device's, and `is_pinned` describes the rest. */
void standin_copy(uint64_t to, uint64_t from, uint64_t bytes, bool is_pinned, uint64_t ns);
void standin_synchronize(void);
/* The real CUPTI has threads of its own, which sleep nearly all the time. */
void standin_start_cupti_thread(void);
/* No memory is behind the address. */
uint64_t standin_malloc(uint64_t bytes);
void standin_free(uint64_t address);

#endif
