#include "collectors/nccl/functions.h"

#include "src/journal/strings.h"

#include <string.h>

static const char *const function_names[GPM_NCCL_NO_FUNCTION] = {
    [GPM_NCCL_ALL_REDUCE] = "ncclAllReduce",
    [GPM_NCCL_ALL_GATHER] = "ncclAllGather",
    [GPM_NCCL_REDUCE_SCATTER] = "ncclReduceScatter",
    [GPM_NCCL_ALL_TO_ALL] = "ncclAlltoAll",
    [GPM_NCCL_SEND] = "ncclSend",
    [GPM_NCCL_RECV] = "ncclRecv",
    [GPM_NCCL_BROADCAST] = "ncclBroadcast",
    [GPM_NCCL_REDUCE] = "ncclReduce",
    [GPM_NCCL_GATHER] = "ncclGather",
    [GPM_NCCL_SCATTER] = "ncclScatter",
};

static gpm_ref cached_text(gpm_ref *cache, const char *text)
{
    if (GPM_UNLIKELY(!GPM_LOAD(*cache)))
        GPM_STORE(*cache, gpm_text(text));
    return GPM_LOAD(*cache);
}

enum gpm_nccl_function gpm_nccl_function(const char *name)
{
    for (enum gpm_nccl_function each = 0; name && each < GPM_NCCL_NO_FUNCTION; each++)
        if (*name == function_names[each][strlen("nccl")] &&
            strcmp(name, function_names[each] + strlen("nccl")) == 0)
            return each;
    return GPM_NCCL_NO_FUNCTION;
}

const char *gpm_nccl_function_name(enum gpm_nccl_function function)
{
    return function_names[function];
}

gpm_ref gpm_nccl_function_text(enum gpm_nccl_function function)
{
    static gpm_ref texts[GPM_NCCL_NO_FUNCTION];
    return cached_text(&texts[function], function_names[function]);
}

enum gpm_operation gpm_nccl_operation(enum gpm_nccl_function function)
{
    if (function <= GPM_NCCL_ALL_TO_ALL)
        return GPM_OP_ALL_TO_ALL;
    return gpm_nccl_is_collective(function) ? GPM_OP_OTHER : GPM_OP_SEND_RECEIVE;
}

struct gpm_nccl_elements gpm_nccl_elements(const char *datatype, size_t count)
{
    /* ncclUint8 is the one type for which NCCL has no name. */
    static const struct {
        char in_nccl[16], name[12];
        int bytes;
    } types[] = {
        {"ncclFloat32", "float32", 4},
        {"ncclBfloat16", "bfloat16", 2},
        {"ncclInt8", "int8", 1},
        {"ncclFloat64", "float64", 8},
        {"ncclFloat16", "float16", 2},
        {"ncclInt32", "int32", 4},
        {"ncclInt64", "int64", 8},
        {"ncclUint32", "uint32", 4},
        {"ncclUint64", "uint64", 8},
        {"ncclFloat8e4m3", "float8e4m3", 1},
        {"ncclFloat8e5m2", "float8e5m2", 1},
        {"ncclUint8", "uint8", 1},
        {"Unknown", "uint8", 1},
    };
    static gpm_ref texts[GPM_COUNT(types)];
    for (size_t i = 0; datatype && i < GPM_COUNT(types); i++)
        if (strcmp(datatype, types[i].in_nccl) == 0)
            return (struct gpm_nccl_elements){cached_text(&texts[i], types[i].name),
                                              (int64_t)count * types[i].bytes};
    return (struct gpm_nccl_elements){.bytes = GPM_UNKNOWN};
}
