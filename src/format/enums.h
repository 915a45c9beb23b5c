/* The enums of a profile. A member is M(constant, name in the file, meaning), and the manual's page
 * on the format is generated from them. Members may be added at the end; none may change or go. */
#ifndef GPM_FORMAT_ENUMS_H
#define GPM_FORMAT_ENUMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What holds for every node of a kind. Code asks for a trait, so a new kind needs only its line. */
enum gpm_kind_trait {
    GPM_ON_GPU = 1 << 0,           /* its times are the device's, and in nanoseconds, not ticks */
    GPM_IS_KOKKOS_KERNEL = 1 << 1, /* the GPU kernels that it launches go by its label */
    GPM_IS_REGION = 1 << 2,        /* the program pushes and pops it, and may forget the pop */
    GPM_HAS_DETAILS = 1 << 3,      /* its collector calls gpm_add_details after each gpm_leave */
    /* One such node makes a process worth a profile. Launchers' daemons inherit LD_PRELOAD too, and
     * call MPI and CUDA just to ask for a version or to list the devices. */
    GPM_WORTH_A_PROFILE = 1 << 4,
    GPM_IS_CALL = 1 << 5, /* it begins and ends within one function call; see stack_frames.h */
};

/* clang-format off */
#define GPM_HOST_KERNEL (GPM_WORTH_A_PROFILE | GPM_IS_KOKKOS_KERNEL | GPM_IS_CALL)
#define GPM_DEVICE_WORK (GPM_WORTH_A_PROFILE | GPM_ON_GPU)

/* A kind has its traits as a fourth argument. */
#define GPM_KINDS(M) \
    M(REGION, region, "a region of Kokkos or of gprof_mpi's API", \
      GPM_WORTH_A_PROFILE | GPM_IS_REGION) \
    M(SECTION, section, "a Kokkos profiling section", GPM_WORTH_A_PROFILE) \
    M(NVTX, nvtx, "an NVTX range or mark", GPM_WORTH_A_PROFILE | GPM_IS_REGION) \
    M(KOKKOS_FOR, kokkos_for, "a Kokkos parallel_for, as the host sees it", GPM_HOST_KERNEL) \
    M(KOKKOS_REDUCE, kokkos_reduce, "a Kokkos parallel_reduce, likewise", GPM_HOST_KERNEL) \
    M(KOKKOS_SCAN, kokkos_scan, "a Kokkos parallel_scan, likewise", GPM_HOST_KERNEL) \
    M(KOKKOS_FENCE, kokkos_fence, "a Kokkos fence", GPM_WORTH_A_PROFILE | GPM_IS_CALL) \
    M(KOKKOS_COPY, kokkos_copy, "a Kokkos deep_copy", GPM_WORTH_A_PROFILE | GPM_IS_CALL) \
    M(MPI, mpi, "an MPI call", GPM_HAS_DETAILS | GPM_IS_CALL) \
    M(CUDA_API, cuda_api, "a CUDA driver call that can block the host", 0) \
    M(GPU_KERNEL, gpu_kernel, "a kernel on the GPU", GPM_DEVICE_WORK) \
    M(GPU_COPY, gpu_copy, "a copy that the GPU makes", GPM_DEVICE_WORK) \
    M(GPU_MEMSET, gpu_memset, "a memset on the GPU", GPM_DEVICE_WORK) \
    M(NCCL, nccl, "an NCCL call that has no NVTX range; it is only counted", GPM_WORTH_A_PROFILE) \
    M(INFERRED, inferred, "holds what another thread did while the parent waited for it", 0)

#define GPM_ROLES(M) \
    M(ROLE_WORK, work, "computing or moving the program's data; also a plain region") \
    M(ROLE_COMMUNICATION, communication, "exchanging data with other ranks, or waiting for them") \
    M(ROLE_DEVICE_WAIT, device_wait, "waiting for a GPU or another execution space, if any") \
    M(ROLE_IO, io, "reading or writing files") \
    M(ROLE_POLL, poll, "asking, without blocking, whether something has completed or arrived") \
    M(ROLE_STARTUP, startup, "starting a runtime, as MPI_Init does") \
    M(ROLE_SHUTDOWN, shutdown, "ending a runtime; the profile ends inside, so it has no time") \
    M(ROLE_TOOL, tool, "gprof_mpi's own work")

#define GPM_OPERATIONS(M) \
    M(OP_OTHER, other, "none of the others") \
    M(OP_FENCE, fence, "waits for earlier work, and does nothing else") \
    M(OP_SEND_RECEIVE, send_receive, "a send or receive between two ranks") \
    M(OP_ALL_TO_ALL, all_to_all, "a collective in which every rank waits for every other") \
    M(OP_COPY_HTOD, copy_htod, "a GPU's copy from host to device") \
    M(OP_COPY_HTOD_PAGEABLE, copy_htod_pageable, "the same, from pageable memory") \
    M(OP_COPY_DTOH, copy_dtoh, "a GPU's copy from device to host") \
    M(OP_COPY_DTOH_PAGEABLE, copy_dtoh_pageable, "the same, to pageable memory") \
    M(OP_COPY_DTOD, copy_dtod, "a copy within a device, or between two") \
    M(OP_COPY_HTOH, copy_htoh, "a GPU's copy from host to host")

#define GPM_DIRECTIONS(M) \
    M(HTOD, htod, "host to device") \
    M(DTOH, dtoh, "device to host") \
    M(DTOD, dtod, "device to device")

#define GPM_CAUSES(M) \
    M(CAUSE_UNKNOWN, unknown, "the driver gave no reason") \
    M(CAUSE_USER, user, "the program called for a prefetch") \
    M(CAUSE_COHERENCE, coherence, "a page fault") \
    M(CAUSE_PREFETCH, prefetch, "the driver's own speculation") \
    M(CAUSE_EVICTION, eviction, "the device needed the room") \
    M(CAUSE_ACCESS_COUNTERS, access_counters, "the hardware counted many remote accesses")

#define GPM_ATTRIBUTIONS(M) \
    M(CERTAIN, certain, "only this node can have been the cause") \
    M(AMBIGUOUS, ambiguous, "this node is one of several that can have been") \
    M(UNATTRIBUTED, none, "no cause was found")

#define GPM_FAULTS(M) \
    M(CPU_FAULT, cpu_fault, "the host touched a page that was on a device") \
    M(GPU_FAULT, gpu_fault, "a device touched pages that it did not have") \
    M(THRASHING, thrashing, "a page kept moving between processors") \
    M(THROTTLING, throttling, "the driver stalled a processor to stop the thrashing")

#define GPM_STATES(M) \
    M(ACTIVE, active, "it recorded all that it saw") \
    M(UNUSED, unused, "the program never called it") \
    M(UNAVAILABLE, unavailable, "it could not run") \
    M(DISABLED, disabled, "it was turned off, or not asked for") \
    M(PARTIAL, partial, "it ran, and lost or coarsened some events")

#define GPM_EVENTS(M) \
    M(EVENT_SPAN, span, "one occurrence of a host node") \
    M(EVENT_MARK, mark, "an NVTX mark") \
    M(EVENT_GPU, gpu, "a kernel, copy or memset on the GPU") \
    M(EVENT_UVM_HTOD, uvm_htod, "a unified-memory transfer from host to device") \
    M(EVENT_UVM_DTOH, uvm_dtoh, "one from device to host") \
    M(EVENT_UVM_DTOD, uvm_dtod, "one between devices") \
    M(EVENT_ALLOCATE, allocate, "memory was allocated") \
    M(EVENT_FREE, free, "memory was freed")

#define GPM_METHODS(M) \
    M(BY_ESTIMATE, estimate, "estimated from the fastest call of that kind and size") \
    M(BY_BARRIER, barrier, "measured in the barrier that GPROF_MPI_BARRIER adds") \
    M(BY_MATCHING, matching, "estimated from the rank that came last, in a sample of the calls")

#define GPM_LOSSES(M) \
    M(LOSS_WAITING, waiting, "ranks waited for another rank") \
    M(LOSS_GPU_IDLE, gpu_idle, "a GPU had no work")

#define GPM_DELAYS(M) \
    M(DELAY_UNKNOWN, unknown, "nothing that was recorded explains the loss") \
    M(DELAY_WORK, work, "computing on the host") \
    M(DELAY_IO, io, "reading or writing files") \
    M(DELAY_NO_CPU, no_cpu, "waiting for a core") \
    M(DELAY_IDLE, idle, "asleep, or waiting for a lock or for its other threads") \
    M(DELAY_GPU_WORK, gpu_work, "waiting for its own GPU, while other ranks waited for it") \
    M(DELAY_BLOCKING_COPY, blocking_copy, "in a copy that blocks the host") \
    M(DELAY_FENCE, fence, "in a fence or another synchronisation with the GPU") \
    M(DELAY_MPI, mpi, "communicating") \
    M(DELAY_LAUNCHING, launching, "launching GPU work") \
    M(DELAY_STARTUP, startup, "starting up") \
    M(DELAY_SHUTDOWN, shutdown, "ending, after the GPU's last work") \
    M(DELAY_TOOL, tool, "gprof_mpi's own work") \
    M(DELAY_ALLOCATION, allocation, "in a driver call that allocates, frees or registers memory") \
    M(DELAY_QUEUED, queued, "nothing: launched work waited for an event, or for another process")

#define GPM_HANGS(M) \
    M(HANG_MISSING_RANK, missing_rank, "some members have not called it") \
    M(HANG_MISMATCH, mismatch, "the members called different functions, sizes or roots") \
    M(HANG_UNFINISHED, unfinished, "all members with a journal called it alike")

#define GPM_FIGURES(M) \
    M(FIGURE_COMPUTING, computing_ns, "the main thread computed; this and the next 8 add up") \
    M(FIGURE_MPI, mpi_ns, "it was in MPI, but for its file I/O") \
    M(FIGURE_GPU_WAIT, gpu_wait_ns, "it waited for the GPU") \
    M(FIGURE_IO, io_ns, "it read or wrote files") \
    M(FIGURE_IDLE, idle_ns, "it was idle") \
    M(FIGURE_THREAD_WAIT, thread_wait_ns, "it waited for other threads") \
    M(FIGURE_CORE_WAIT, core_wait_ns, "it waited for a core") \
    M(FIGURE_TOOL, tool_ns, "it was in gprof_mpi") \
    M(FIGURE_NOT_SAMPLED, not_sampled_ns, "it was not sampled") \
    M(FIGURE_CPU, cpu_ns, "all sampled threads ran, summed") \
    M(FIGURE_GPU_MEMORY, gpu_memory_bytes, "the highest peak of a rank's allocations on a GPU") \
    M(FIGURE_SENT_BYTES, sent_bytes, "sent in calls that communicate") \
    M(FIGURE_GPU_ENERGY, gpu_energy_mj, "used by the GPUs whose energy counters were read")

#define GPM_ACTIVITIES(M) \
    M(COMPUTING, computing, "running the program's code, or a library's on its behalf") \
    M(COMMUNICATING, communication, "in MPI or a network library, whether moving data or polling") \
    M(AWAITING_DEVICE, device_wait, "in a call that waits for a GPU, asleep or spinning") \
    M(DOING_IO, io, "reading, writing, opening or closing a file, or in MPI's calls for that") \
    M(AWAITING_THREADS, thread_wait, "in an OpenMP runtime, sched_yield or a spin lock") \
    M(IDLE, idle, "blocked for any other reason, such as sleep, a lock or a pipe") \
    M(PROFILING, tool, "in gprof_mpi's own code")

#define GPM_UNWINDINGS(M) \
    M(UNWOUND_WHOLLY, wholly, "all by the compiler's unwind information") \
    M(UNWOUND_BY_SEARCH, by_search, "some by a search of the stack, which can add or miss one") \
    M(UNWOUND_PARTLY, partly, "the outer ones were not; (unknown callers) stands for them")

#define GPM_CODES(M) \
    M(NATIVE, native, "compiled code") \
    M(C_LIBRARY, c_library, "compiled code of the C library or the dynamic linker") \
    M(PYTHON, python, "a Python function") \
    M(LABEL, label, "stands for frames that are not kept, such as those inside an MPI call") \
    M(RUNTIME_LIBRARY, runtime_library, "compiled code of a language's runtime or an I/O library")

/* E(column type, members) */
#define GPM_ENUMS(E) \
    E(KIND, GPM_KINDS) E(ROLE, GPM_ROLES) E(OPERATION, GPM_OPERATIONS) \
    E(DIRECTION, GPM_DIRECTIONS) E(CAUSE, GPM_CAUSES) E(ATTRIBUTION, GPM_ATTRIBUTIONS) \
    E(FAULT, GPM_FAULTS) E(STATE, GPM_STATES) E(METHOD, GPM_METHODS) E(EVENT, GPM_EVENTS) \
    E(ACTIVITY, GPM_ACTIVITIES) E(UNWOUND, GPM_UNWINDINGS) E(CODE, GPM_CODES) \
    E(LOSS, GPM_LOSSES) E(DELAY, GPM_DELAYS) E(HANG, GPM_HANGS) E(FIGURE, GPM_FIGURES)

/* What a collector can provide. These are the words of /collectors.provides. */
#define GPM_FEATURES(M) \
    M(CALL_TREE, call_tree, "the call tree, and the regions of gprof_mpi's API") \
    M(MPI_CALLS, mpi_calls, "MPI calls, their bytes and their peers") \
    M(KOKKOS_EVENTS, kokkos_events, "Kokkos's kernels, regions, sections, fences and Views") \
    M(GPU_TIME, gpu_time, "the GPU's kernels, copies and memsets, and blocking driver calls") \
    M(GPU_MEMORY, gpu_memory, "device, pinned and managed allocations") \
    M(COPIES, copies, "explicit copies, by the allocations at their ends") \
    M(UVM_TRANSFERS, uvm_transfers, "unified-memory transfers and faults") \
    M(NVTX_RANGES, nvtx_ranges, "NVTX ranges, marks and payloads") \
    M(TIMELINE, timeline, "single events with their times") \
    M(GPU_HEALTH, gpu_health, "each GPU's clocks, power and temperature") \
    M(GPU_COUNTERS, gpu_counters, "hardware counters of GPU kernels") \
    M(PC_SAMPLES, pc_samples, "source lines and stall reasons inside GPU kernels") \
    M(STACK_SAMPLES, stack_samples, "sampled call stacks of the host, and where threads' time goes") \
    M(NCCL_CALLS, nccl_calls, "NCCL's operations, their bytes and their communicators")

#define GPM_MEMBER(constant, ...) GPM_##constant,
enum gpm_kind { GPM_KINDS(GPM_MEMBER) GPM_KIND_COUNT };
enum gpm_role { GPM_ROLES(GPM_MEMBER) GPM_ROLE_COUNT };
enum gpm_operation { GPM_OPERATIONS(GPM_MEMBER) GPM_OP_COUNT };
enum gpm_direction { GPM_DIRECTIONS(GPM_MEMBER) };
enum gpm_cause { GPM_CAUSES(GPM_MEMBER) };
enum gpm_attribution { GPM_ATTRIBUTIONS(GPM_MEMBER) };
enum gpm_fault { GPM_FAULTS(GPM_MEMBER) };
enum gpm_state { GPM_STATES(GPM_MEMBER) };
enum gpm_event_kind { GPM_EVENTS(GPM_MEMBER) GPM_EVENT_COUNT };
enum gpm_method { GPM_METHODS(GPM_MEMBER) };
enum gpm_activity { GPM_ACTIVITIES(GPM_MEMBER) GPM_ACTIVITY_COUNT };
enum gpm_unwound { GPM_UNWINDINGS(GPM_MEMBER) GPM_UNWOUND_COUNT };
enum gpm_code { GPM_CODES(GPM_MEMBER) };
enum gpm_figure { GPM_FIGURES(GPM_MEMBER) };
enum gpm_loss { GPM_LOSSES(GPM_MEMBER) };
enum gpm_hang { GPM_HANGS(GPM_MEMBER) };
enum gpm_delay { GPM_DELAYS(GPM_MEMBER) };

/* A set of features is an unsigned, with bits such as GPM_PROVIDES_GPU_TIME. */
#define GPM_FEATURE_NUMBER(constant, ...) GPM_FEATURE_##constant,
#define GPM_FEATURE_BIT(constant, ...) GPM_PROVIDES_##constant = 1 << GPM_FEATURE_##constant,
enum { GPM_FEATURES(GPM_FEATURE_NUMBER) GPM_FEATURE_COUNT };
enum gpm_feature { GPM_FEATURES(GPM_FEATURE_BIT) };

#define GPM_KIND_TRAITS(constant, name, meaning, traits) traits,
/* False for a number that is no kind, such as GPM_TAG_ROOT. */
static inline bool gpm_kind_has(int64_t kind, enum gpm_kind_trait trait)
{
    static const uint8_t traits[] = {GPM_KINDS(GPM_KIND_TRAITS)};
    return kind >= 0 && kind < GPM_KIND_COUNT && traits[kind] & trait;
}
/* clang-format on */

enum { GPM_FEATURES_TEXT_BYTES = 512 };

/* A set of features as /collectors.provides has it, and back. Unknown words are passed over. */
void gpm_features_to_text(unsigned features, char text[GPM_FEATURES_TEXT_BYTES]);
unsigned gpm_features_from_text(const char *text);

#endif
