#include "tests/support/standins/nccl/nccl.h"

#include "collectors/nccl/abi.h"
#include "tests/support/standins/cuda/standin.h"
#include "tests/support/standins/nccl/kernels.h"

#include <assert.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TASKS = 64 };

struct task {
    const char *function;
    size_t count;
    ncclDataType_t type;
    int peer; /* or the root */
    void *api_handle, *handle;
};

struct ncclComm {
    uint64_t id;
    struct standin_nccl_group group;
    bool is_blocking;
    void *context, *group_api_handle;
    struct task tasks[MAX_TASKS];
    size_t task_count;
    struct ncclComm *next_in_group;
};

static const size_t type_bytes[] = {1, 1, 4, 8, 2};
static const char *const type_names[] = {"ncclInt8", "Unknown", "ncclFloat32", "ncclFloat64",
                                         "ncclBfloat16"};

static int release, version, mask, communicators;
static void *plugin;
static const struct gpm_nccl_profiler *profiler;
static nvtxDomainHandle_t domain;
static _Thread_local int group_depth;
static _Thread_local void *group_api_handle;
static _Thread_local struct ncclComm *in_group;

/* NVTX */

struct call_payload {
    uint64_t id;
    size_t bytes;
    int peer;
};

struct comm_payload {
    uint64_t id;
    int size, rank;
};

enum { PLAIN_SCHEMA = 1 << 24, ROOTED_SCHEMA, PAIRWISE_SCHEMA, COMM_SCHEMA };

/* Before 2.25, payloads lack the id, and schemas their size. */
static size_t skipped_bytes(void)
{
    return release < 25 ? sizeof(uint64_t) : 0;
}

static void register_schema(uint64_t id, size_t size, nvtxPayloadSchemaEntry_t second,
                            const char *third)
{
    const nvtxPayloadSchemaEntry_t entries[] = {
        {0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "NCCL communicator ID"},
        second,
        {0, NVTX_PAYLOAD_ENTRY_TYPE_INT, third}};
    const bool is_old = skipped_bytes();
    nvtxPayloadSchemaRegister(
        domain, &(nvtxPayloadSchemaAttr_t){.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                                                        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE |
                                                        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID,
                                           .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                           .entries = entries + is_old,
                                           .numEntries = (third ? 3U : 2U) - is_old,
                                           .payloadStaticSize = is_old ? 0 : size,
                                           .schemaId = id});
}

static void start_nvtx(void)
{
    const nvtxPayloadSchemaEntry_t bytes = {0, NVTX_PAYLOAD_ENTRY_TYPE_SIZE,
                                            "Message size [bytes]"},
                                   old_bytes = {0, NVTX_PAYLOAD_ENTRY_TYPE_SIZE, "Bytes"},
                                   size = {0, NVTX_PAYLOAD_ENTRY_TYPE_INT, "No. of ranks"};
    domain = nvtxDomainCreateA("NCCL");
    register_schema(PLAIN_SCHEMA, sizeof(struct call_payload), bytes, NULL);
    register_schema(ROOTED_SCHEMA, sizeof(struct call_payload), release < 25 ? old_bytes : bytes,
                    "Root");
    register_schema(PAIRWISE_SCHEMA, sizeof(struct call_payload), release < 25 ? old_bytes : bytes,
                    "Peer rank");
    register_schema(COMM_SCHEMA, sizeof(struct comm_payload), size, "Rank");
}

static nvtxPayloadData_t payload_data(uint64_t schema, const void *payload, size_t size)
{
    return (nvtxPayloadData_t){schema, size - skipped_bytes(),
                               (const char *)payload + skipped_bytes()};
}

static void push(const char *name, const nvtxPayloadData_t *payload)
{
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = sizeof event,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
    if (payload) {
        event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        event.reserved0 = 1;
        event.payload.ullValue = (uintptr_t)payload;
    }
    if (domain)
        nvtxDomainRangePushEx(domain, &event);
}

static void pop(void)
{
    if (domain)
        nvtxDomainRangePop(domain);
}

/* The profiler plug-in */

static void read_configuration(void)
{
    FILE *file = getenv("NCCL_CONF_FILE") ? fopen(getenv("NCCL_CONF_FILE"), "r") : NULL;
    for (char line[1024]; file && fgets(line, sizeof line, file);) {
        char *value = strchr(line, '=');
        line[strcspn(line, "\n")] = '\0';
        if (value && line[0] != '#') {
            *value = '\0';
            setenv(line, value + 1, 0);
        }
    }
    if (file)
        fclose(file);
}

static void *open_file(const char *file)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        dlerror();
    return library;
}

static void *open_plugin(const char *prefix, const char *name)
{
    char file[255];
    snprintf(file, sizeof file, "%s%s", name ? name : prefix, name ? "" : ".so");
    void *library = open_file(file);
    if (library || !name)
        return library;
    snprintf(file, sizeof file, "%s-%s.so", prefix, name);
    return open_file(file);
}

static void load_plugin(void)
{
    const char *name = getenv("NCCL_PROFILER_PLUGIN"), *network = getenv("NCCL_NET_PLUGIN");
    open_plugin("libnccl-net", network);
    if (release < 23 || (release >= 28 && name && strcmp(name, "none") == 0))
        return;
    plugin = open_plugin("libnccl-profiler", name);
    if (!plugin && release >= 28)
        plugin = open_plugin("libnccl-net", network);
    for (version = release - 23; plugin && version > 0; version--) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);
        if ((profiler = dlsym(plugin, symbol)))
            break;
    }
    if (profiler && version < 4) { /* its calls are not imitated */
        printf("loaded %s, version %d\n", profiler->name, version);
        profiler = NULL;
    }
}

/* `bits` are those of the mask that ask for the event. */
static void *start_event(ncclComm_t comm, int bits, struct gpm_nccl_event event)
{
    void *handle = NULL;
    if (!profiler || !(mask & bits) || (version == 4 && event.type >= GPM_NCCL_GROUP_API))
        return NULL;
    if (version == 4) /* the bytes after its type are padding */
        event.type |= UINT64_C(0xdead) << 8;
    event.rank = comm->group.rank;
    profiler->start_event(comm->context, &handle, &event);
    return handle;
}

static void stop_event(void *handle)
{
    if (handle)
        profiler->stop_event(handle);
}

ncclComm_t ncclCommInitRank(uint64_t id, int size, int rank, bool is_blocking)
{
    if (!release) {
        const char *chosen = getenv("STANDIN_NCCL_RELEASE");
        release = chosen ? (int)strtol(chosen, NULL, 10) : 28;
        read_configuration();
        standin_start();
        if (!getenv("NCCL_NVTX_DISABLE"))
            start_nvtx();
    }
    const struct comm_payload facts = {id, size, rank};
    const nvtxPayloadData_t payload = payload_data(COMM_SCHEMA, &facts, sizeof facts);
    push("ncclCommInitRank", release < 25 ? &payload : NULL);
    ncclComm_t comm = calloc(1, sizeof *comm);
    *comm = (struct ncclComm){.id = id, .group = {size, rank}, .is_blocking = is_blocking};
    standin_nccl_join(&comm->group, id);
    if (!communicators++)
        load_plugin();
    if (profiler && version == 4)
        profiler->init_v4(&comm->context, &mask, NULL, id, 1, size, rank, NULL);
    else if (profiler)
        profiler->init(&comm->context, id, &mask, NULL, 1, size, rank, NULL);
    if (domain)
        nvtxRangePopPayload(domain, &payload, release >= 25);
    return comm;
}

void ncclCommDestroy(ncclComm_t comm)
{
    const struct comm_payload facts = {comm->id, comm->group.size, comm->group.rank};
    const nvtxPayloadData_t payload = payload_data(COMM_SCHEMA, &facts, sizeof facts);
    push("ncclCommDestroy", &payload);
    if (profiler)
        profiler->finalize(comm->context);
    if (!--communicators && plugin) {
        dlclose(plugin);
        plugin = NULL;
        profiler = NULL;
    }
    free(comm);
    pop();
}

/* Groups and launches */

static bool is_pairwise(const struct task *task)
{
    return strcmp(task->function, "Send") == 0 || strcmp(task->function, "Recv") == 0;
}

static size_t bytes_of(const struct task *task)
{
    return task->count * type_bytes[task->type];
}

static struct gpm_nccl_event task_event(const struct task *task, void *group)
{
    struct gpm_nccl_event event = {.type = is_pairwise(task) ? GPM_NCCL_P2P : GPM_NCCL_COLL,
                                   .parent = version == 4 ? group : task->api_handle};
    const bool is_rewritten = strcmp(task->function, "AllReduce") != 0;
    if (is_pairwise(task)) {
        event.p2p = (__typeof__(event.p2p)){task->function, NULL, type_names[task->type],
                                            task->count, task->peer};
        return event;
    }
    event.coll = (__typeof__(event.coll)){
        .function = task->function,
        .count = is_rewritten ? bytes_of(task) : task->count,
        .root = task->peer,
        .datatype = type_names[is_rewritten ? ncclInt8 : task->type],
        .algorithm = bytes_of(task) < 1 << 16 && !is_rewritten ? "TREE" : "RING",
        .protocol = bytes_of(task) < 1 << 16 ? "LL" : "SIMPLE"};
    return event;
}

static void *report_tasks(void *communicator)
{
    ncclComm_t comm = communicator;
    void *group = start_event(comm, GPM_NCCL_GROUP | GPM_NCCL_COLL | GPM_NCCL_P2P,
                              (struct gpm_nccl_event){.type = GPM_NCCL_GROUP});
    if (release == 27 && !group)
        return NULL;
    for (struct task *task = comm->tasks; task < comm->tasks + comm->task_count; task++) {
        const struct gpm_nccl_event event = task_event(task, group);
        task->handle = start_event(comm, (int)event.type, event);
    }
    for (struct task *task = comm->tasks; task < comm->tasks + comm->task_count; task++)
        stop_event(task->handle);
    stop_event(group);
    return NULL;
}

static void call_on_other_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, argument);
    pthread_join(thread, NULL);
}

static void *launch(void *communicator)
{
    static int is_by_callback = -1;
    if (is_by_callback < 0)
        is_by_callback = getenv("CUDA_LAUNCH_BLOCKING") != NULL;
    ncclComm_t comm = communicator;
    struct standin_nccl_kernel kernel = {.group = &comm->group, .name = "ncclDevKernel_SendRecv"};
    for (const struct task *task = comm->tasks; task < comm->tasks + comm->task_count; task++) {
        kernel.bytes += bytes_of(task);
        if (is_pairwise(task)) {
            (task->function[0] == 'S' ? kernel.sends : kernel.receives)[task->peer]++;
        } else if (!kernel.collective) {
            kernel.collective = bytes_of(task) << 8 | (uint8_t)task->function[3];
            kernel.name = "ncclDevKernel_Generic";
        }
    }
    void *handle = start_event(
        comm, GPM_NCCL_KERNEL_LAUNCH,
        (struct gpm_nccl_event){.type = GPM_NCCL_KERNEL_LAUNCH, .parent = comm->group_api_handle});
    standin_nccl_launch(kernel);
    stop_event(handle);
    if (is_by_callback)
        call_on_other_thread(report_tasks, comm);
    else
        report_tasks(comm);
    comm->task_count = 0;
    return NULL;
}

static void end_group(void)
{
    if (--group_depth)
        return;
    for (; in_group; in_group = in_group->next_in_group) {
        if (in_group->is_blocking)
            launch(in_group);
        else
            call_on_other_thread(launch, in_group);
    }
    stop_event(group_api_handle);
    group_api_handle = NULL;
}

void ncclGroupStart(void)
{
    push("ncclGroupStart", NULL);
    group_depth++;
    pop();
}

void ncclGroupEnd(void)
{
    push("ncclGroupEnd", NULL);
    end_group();
    pop();
}

static void append(ncclComm_t comm, struct task task)
{
    if (!in_group)
        group_api_handle = start_event(comm, ~GPM_NCCL_PROXY_CTRL,
                                       (struct gpm_nccl_event){.type = GPM_NCCL_GROUP_API});
    if (!comm->task_count) {
        comm->next_in_group = in_group;
        comm->group_api_handle = group_api_handle;
        in_group = comm;
    }
    const bool is_captured = standin_nccl_is_capturing();
    struct gpm_nccl_event event = {.type =
                                       is_pairwise(&task) ? GPM_NCCL_P2P_API : GPM_NCCL_COLL_API,
                                   .parent = group_api_handle};
    if (is_pairwise(&task))
        event.p2p_api = (__typeof__(event.p2p_api)){task.function, task.count,
                                                    type_names[task.type], NULL, is_captured};
    else
        event.coll_api = (__typeof__(event.coll_api)){
            task.function, task.count, type_names[task.type], task.peer, NULL, is_captured};
    task.api_handle = start_event(
        comm, (int)event.type | (is_pairwise(&task) ? GPM_NCCL_P2P : GPM_NCCL_COLL), event);
    stop_event(task.api_handle);
    assert(comm->task_count < MAX_TASKS);
    comm->tasks[comm->task_count++] = task;
}

static void call(const char *name, uint64_t schema, size_t count, ncclDataType_t type, int peer,
                 ncclComm_t comm)
{
    const struct task task = {name + strlen("nccl"), count, type, peer};
    const struct call_payload facts = {comm->id, bytes_of(&task), peer};
    const nvtxPayloadData_t payload = payload_data(schema, &facts, sizeof facts);
    push(name, &payload);
    group_depth++;
    const bool has_work = is_pairwise(&task) || (count && comm->group.size > 1);
    if (has_work && strcmp(name, "ncclAlltoAll") == 0) {
        for (int member = 0; member < comm->group.size; member++) {
            append(comm, (struct task){"Send", count, type, member});
            append(comm, (struct task){"Recv", count, type, member});
        }
    } else if (has_work) {
        append(comm, task);
    }
    end_group();
    pop();
}

void ncclAllReduce(size_t count, ncclDataType_t type, ncclComm_t comm)
{
    call(__func__, PLAIN_SCHEMA, count, type, 0, comm);
}

void ncclAllGather(size_t count, ncclDataType_t type, ncclComm_t comm)
{
    call(__func__, PLAIN_SCHEMA, count, type, 0, comm);
}

void ncclAlltoAll(size_t count, ncclDataType_t type, ncclComm_t comm)
{
    call(__func__, PLAIN_SCHEMA, count, type, 0, comm);
}

void ncclBroadcast(size_t count, ncclDataType_t type, int root, ncclComm_t comm)
{
    call(__func__, ROOTED_SCHEMA, count, type, root, comm);
}

void ncclSend(size_t count, ncclDataType_t type, int peer, ncclComm_t comm)
{
    call(__func__, PAIRWISE_SCHEMA, count, type, peer, comm);
}

void ncclRecv(size_t count, ncclDataType_t type, int peer, ncclComm_t comm)
{
    call(__func__, PAIRWISE_SCHEMA, count, type, peer, comm);
}
