/* Cases that run on the stand-in GPUs. A second argument turns a case with a fault into its healthy
 * twin. Each rank has a GPU of its own unless the case says otherwise. */
#include "tests/support/cases.h"
#include "tests/support/standins/cuda/standin.h"

#include <gprof_mpi.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#define MS UINT64_C(1000000)
#define MIB (UINT64_C(1) << 20)
#define HOST UINT64_C(0x10000)

static int rank, device;
static bool is_healthy;

/* Launches a kernel and waits for it. */
static void run_kernel(const char *name, uint64_t ms, int blocks)
{
    uint32_t correlation = standin_launch(name);
    uint64_t start = standin_now();
    CUpti_ActivityKernel10 record =
        standin_kernel_record(name, correlation, start, start + ms * MS);
    record.deviceId = device;
    record.gridX = blocks;
    standin_emit(&record, sizeof record);
    standin_call((struct standin_call){.id = CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                                       .blocks_until = record.end});
}

/* In the twin, the slower rank has larger grids: it is not the GPU's fault. */
static void slow_gpu(void)
{
    int factor = rank == 1 ? 3 : 1;
    run_kernel("flux", 150 * factor, is_healthy ? factor : 1);
    run_kernel("update", 100 * factor, is_healthy ? factor : 1);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void shared_gpu(void)
{
    device = is_healthy ? rank : 0;
    run_kernel("flux", 200, 1);
}

static void fences(void)
{
    gprof_mpi_push_region("sweep");
    for (int i = 0; i < 50000; i++) {
        standin_kernel("axpy", 100);
        standin_synchronize();
    }
    gprof_mpi_pop_region();
    sleep_ms(100);
}

static void host_work(void)
{
    standin_kernel("flux", is_healthy ? 900 * MS : 20 * MS);
    gprof_mpi_push_region("assemble");
    sleep_ms(400);
    gprof_mpi_pop_region();
    standin_synchronize();
}

static void pageable(void)
{
    uint64_t field = standin_malloc(64 * MIB);
    gprof_mpi_push_region("upload");
    for (int i = 0; i < 4; i++)
        standin_copy(field, HOST, 64 * MIB, is_healthy, 100 * MS);
    gprof_mpi_pop_region();
}

static void copy_in(const char *region, uint64_t to, uint64_t from)
{
    gprof_mpi_push_region(region);
    standin_copy(to, from, 8 * MIB, true, 40 * MS);
    gprof_mpi_pop_region();
}

/* The twin copies as much, but one array only goes in and the other only comes out. */
static void bouncing_copies(void)
{
    uint64_t field = standin_malloc(8 * MIB), result = standin_malloc(8 * MIB);
    gprof_mpi_name_range((void *)field, 8 * MIB, "field");
    gprof_mpi_name_range((void *)result, 8 * MIB, "result");
    for (int i = 0; i < 5; i++) {
        copy_in("upload", field, HOST);
        copy_in("download", HOST, is_healthy ? result : field);
    }
}

static void migrate(CUpti_ActivityUnifiedMemoryCounterKind way, uint64_t address, uint64_t start)
{
    CUpti_ActivityUnifiedMemoryCounter3 record = {
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = way,
        .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE,
        .address = address,
        .value = 16 * MIB,
        .start = start,
        .end = start + 50 * MS};
    standin_emit(&record, sizeof record);
}

/* The twin moves the array there and back once. */
static void bouncing_pages(void)
{
    CUdeviceptr field = UINT64_C(1) << 40;
    standin_call((struct standin_call){
        .id = CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged,
        .parameters = &(cuMemAllocManaged_params){.dptr = &field, .bytesize = 16 * MIB}});
    gprof_mpi_name_range((void *)field, 16 * MIB, "field");
    for (int trip = 0; trip < (is_healthy ? 1 : 3); trip++) {
        uint32_t correlation = standin_launch("increment");
        uint64_t start = standin_now();
        CUpti_ActivityKernel10 kernel =
            standin_kernel_record("increment", correlation, start, start + 70 * MS);
        standin_emit(&kernel, sizeof kernel);
        migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, field,
                start + 10 * MS);
        sleep_ms(70);
        gprof_mpi_push_region("host touch");
        sleep_ms(10);
        migrate(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, field,
                standin_now());
        sleep_ms(60);
        gprof_mpi_pop_region();
    }
}

static void full_memory(void)
{
    standin_malloc(is_healthy ? STANDIN_GPU_MEMORY / 2 : STANDIN_GPU_MEMORY / 16 * 15);
    run_kernel("flux", 1, 1);
}

/* One kernel has no time in one of its two launches, and another has none at all. */
static void untimed(void)
{
    gprof_mpi_push_region("solve");
    run_kernel("half", 100, 1);
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "half" : "never";
        CUpti_ActivityKernel10 record = standin_kernel_record(name, standin_launch(name), 0, 0);
        standin_emit(&record, sizeof record);
    }
    gprof_mpi_pop_region();
}

/* Two kernels overlap on one stream, as those of a graph can. A range that is started inside the
 * region ends after it. */
static void timeline(void)
{
    nvtxNameOsThreadA((uint32_t)gettid(), "solver");
    gprof_mpi_push_region("solve");
    nvtxRangeId_t range = nvtxRangeStartA("request");
    uint32_t first = standin_launch("first"), second = standin_launch("second");
    uint64_t start = standin_now() + 5 * MS;
    CUpti_ActivityKernel10 records[] = {
        standin_kernel_record("first", first, start, start + 20 * MS),
        standin_kernel_record("second", second, start + 10 * MS, start + 40 * MS)};
    standin_emit(&records[0], sizeof records[0]);
    standin_emit(&records[1], sizeof records[1]);
    sleep_ms(50);
    nvtxMarkEx(&(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                        .payloadType = NVTX_PAYLOAD_TYPE_INT64,
                                        .payload.llValue = 42,
                                        .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                        .message.ascii = "converged"});
    MPI_Sendrecv_replace(&(double){0}, 1, MPI_DOUBLE, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    gprof_mpi_pop_region();
    sleep_ms(10);
    nvtxRangeEnd(range);
}

void kokkosp_begin_parallel_for(const char *label, uint32_t device_id, uint64_t *event);
void kokkosp_end_parallel_for(uint64_t event);
void kokkosp_begin_fence(const char *label, uint32_t device_id, uint64_t *event);
void kokkosp_end_fence(uint64_t event);

/* A node for each role and operation that GPU work has. "launched" repeats to get counters. */
static void every_role(void)
{
    uint64_t event, field = standin_malloc(MIB), other = standin_malloc(MIB);
    kokkosp_begin_parallel_for("relax", 0, &event);
    for (int i = 0; i < 10; i++)
        standin_kernel("launched", 100);
    kokkosp_end_parallel_for(event);
    kokkosp_begin_fence("fence", 0, &event);
    standin_synchronize();
    kokkosp_end_fence(event);
    standin_kernel("ncclDevKernel", 100);
    for (int is_pinned = 0; is_pinned < 2; is_pinned++) {
        standin_copy(field, HOST, MIB, is_pinned, 100);
        standin_copy(HOST, field, MIB, is_pinned, 100);
    }
    standin_copy(other, field, MIB, true, 100);
}

int main(int argc, char **argv)
{
    is_healthy = argc > 2;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    device = rank;
    standin_start();
    const struct test_case cases[] = {
        CASE(slow_gpu), CASE(shared_gpu),      CASE(fences),         CASE(host_work),
        CASE(pageable), CASE(bouncing_copies), CASE(bouncing_pages), CASE(full_memory),
        CASE(untimed),  CASE(every_role),      CASE(timeline),       {0}};
    run_case(cases, argv[1]);
    MPI_Finalize();
}
