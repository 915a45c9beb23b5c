/* NCCL's operations and data types, by the names that NCCL gives them. Any thread may call these.
 */
#ifndef GPM_NCCL_FUNCTIONS_H
#define GPM_NCCL_FUNCTIONS_H

#include "src/format/journal_layout.h"

enum gpm_nccl_function {
    GPM_NCCL_ALL_REDUCE,
    GPM_NCCL_ALL_GATHER,
    GPM_NCCL_REDUCE_SCATTER,
    GPM_NCCL_ALL_TO_ALL,
    GPM_NCCL_SEND,
    GPM_NCCL_RECV,
    GPM_NCCL_BROADCAST,
    GPM_NCCL_REDUCE,
    GPM_NCCL_GATHER,
    GPM_NCCL_SCATTER,
    GPM_NCCL_NO_FUNCTION,
};

/* By a name such as AllReduce, which may be NULL. */
enum gpm_nccl_function gpm_nccl_function(const char *name);
/* Its name in the API, such as ncclAllReduce; and that as a text in the journal. */
const char *gpm_nccl_function_name(enum gpm_nccl_function function);
gpm_ref gpm_nccl_function_text(enum gpm_nccl_function function);
enum gpm_operation gpm_nccl_operation(enum gpm_nccl_function function);

static inline bool gpm_nccl_is_collective(enum gpm_nccl_function function)
{
    return function != GPM_NCCL_SEND && function != GPM_NCCL_RECV;
}

struct gpm_nccl_elements {
    gpm_ref datatype; /* such as float32; 0 if unknown */
    int64_t bytes;    /* -1 if unknown */
};

/* `datatype` is a name such as ncclFloat32. */
struct gpm_nccl_elements gpm_nccl_elements(const char *datatype, size_t count);

#endif
