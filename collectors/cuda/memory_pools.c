#include "collectors/cuda/memory_pools.h"

#include "src/base/compiler.h"
#include "src/format/schema.h"
#include "src/journal/shared_rows.h"
#include "src/runtime/lifecycle.h"

#include <stdlib.h>
#include <string.h>

static const struct pool {
    const char *path_part, *owner;
    const char *off_variable, *off_value; /* the setting that turns the pool off */
} pools[] = {
    {"/libc10_cuda.so", "PyTorch", "PYTORCH_NO_CUDA_MEMORY_CACHING", "1"},
    {"/xla_cuda_plugin.so", "JAX", "XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
    {"/libtensorflow_framework.so", "TensorFlow", "TF_GPU_ALLOCATOR", "cuda_malloc"},
    {"/cupy/cuda/memory.", "CuPy", NULL, NULL},
};

static const char *owner;

void gpm_pools_learn_module(const struct gpm_module *module)
{
    for (const struct pool *pool = pools; pool < pools + GPM_COUNT(pools); pool++) {
        if (GPM_LOAD(owner) || !strstr(module->path, pool->path_part))
            continue;
        const char *setting = pool->off_variable ? getenv(pool->off_variable) : NULL;
        if (setting && strcmp(setting, pool->off_value) == 0)
            continue;
        GPM_STORE(owner, pool->owner);
        if (gpm_is_started())
            gpm_pools_publish();
    }
}

void gpm_pools_publish(void)
{
    if (GPM_LOAD(owner))
        gpm_metadata(GPM_METADATA_MEMORY_POOL, GPM_LOAD(owner));
}
