/* A stand-in for libnccl, on the stand-in for CUDA. It finds and calls a profiler plug-in, and
 * pushes NVTX ranges, by the rules, in the order and on the threads of NCCL's source. It moves no
 * data. Up to four ranks meet through files in the current folder.
 *
 * A kernel starts at its launch, or when the one before has ended. It ends STANDIN_NCCL_NS after
 * the last member's has started; or never, if the members' first collectives in it differ, or a
 * receive has no send. Kernels run only during standin_nccl_synchronize.
 *
 * STANDIN_NCCL_RELEASE is the minor release to behave as: 21, 26, 27, 28 (the default) or 29. It
 * obeys NCCL_PROFILER_PLUGIN, NCCL_NET_PLUGIN, NCCL_CONF_FILE and NCCL_NVTX_DISABLE. With
 * CUDA_LAUNCH_BLOCKING, collective events come from another thread, as from a host callback. */
#ifndef STANDIN_NCCL_H
#define STANDIN_NCCL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STANDIN_NCCL_NS(bytes) (10000 + (bytes) / 10)

typedef enum { ncclInt8, ncclUint8, ncclFloat32, ncclFloat64, ncclBfloat16 } ncclDataType_t;
typedef struct ncclComm *ncclComm_t;

/* The calls have NCCL's names, less the arguments that are for data and streams. A communicator
 * that does not block launches from a thread of its own. */
ncclComm_t ncclCommInitRank(uint64_t id, int size, int rank, bool is_blocking);
void ncclCommDestroy(ncclComm_t comm);
void ncclGroupStart(void);
void ncclGroupEnd(void);
void ncclAllReduce(size_t count, ncclDataType_t type, ncclComm_t comm);
void ncclAllGather(size_t count, ncclDataType_t type, ncclComm_t comm);
void ncclAlltoAll(size_t count, ncclDataType_t type, ncclComm_t comm); /* from 2.28 */
void ncclBroadcast(size_t count, ncclDataType_t type, int root, ncclComm_t comm);
void ncclSend(size_t count, ncclDataType_t type, int peer, ncclComm_t comm);
void ncclRecv(size_t count, ncclDataType_t type, int peer, ncclComm_t comm);

/* Whether calls go into a CUDA graph. */
void standin_nccl_capture(bool is_on);
/* Blocks in cuCtxSynchronize until all of NCCL's kernels have ended. */
void standin_nccl_synchronize(void);
/* From now on, a kernel is standin_kernel's: it takes this long, and waits for no other rank. With
 * 0, a launch only tells the plug-in. */
void standin_nccl_run_alone(uint64_t kernel_ns);

#endif
