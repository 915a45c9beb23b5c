/* A shape is a launch's grid, block and context. A kernel's main shape is the one that has run the
 * most threads so far. Probing begins at the first launch that repeats the main shape, and keeps to
 * that shape. So a kernel's first launch is always timed, the passes of a metric measure similar
 * work, and a multigrid cycle is not judged by its coarsest grid. */
#include "src/device/probe_selection.h"

#include "src/base/hash_map.h"
#include "src/config/settings.h"
#include "src/format/limits.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct selection {
    uint64_t shape;
    struct gpm_probed_kernel *kernel;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_map thread_totals = GPM_MAP_OF(double);        /* by node and shape */
static struct gpm_map max_thread_totals = GPM_MAP_OF(double);    /* by node */
static struct gpm_map selections = GPM_MAP_OF(struct selection); /* by node */
static struct gpm_map verdicts = GPM_MAP_OF(bool);               /* by node: whether it is safe */

static bool passes_filter(const struct gpm_node *launcher)
{
    return gpm_tag_has(launcher->tag, GPM_IS_KOKKOS_KERNEL)
               ? launcher->opened != GPM_OPEN_UNMEASURED
               : !*gpm_settings.kernel_filter;
}

/* A communication kernel may wait for another rank in one launch and not in the next. */
static bool communicates(const char *name)
{
    return strcasestr(name, "nccl") || strcasestr(name, "nvshmem");
}

static bool repeats_main_shape(const struct gpm_gpu_request *request, gpm_ref node)
{
    double *total = gpm_map_find(&thread_totals, node, request->shape);
    bool repeats = total;
    if (!total && thread_totals.count < GPM_MAX_ROWS_PER_TABLE)
        total = gpm_map_put(&thread_totals, node, request->shape);
    double *max_total = total ? gpm_map_put(&max_thread_totals, node, 0) : NULL;
    if (!max_total)
        return false;
    *total += (double)request->threads;
    *max_total = GPM_MAX(*max_total, *total);
    return repeats && *total >= *max_total;
}

static struct gpm_probed_kernel *select_launch(const struct gpm_gpu_request *request, gpm_ref node)
{
    struct selection *selection = gpm_map_find(&selections, node, 0);
    if (selection)
        return selection->shape == request->shape ? selection->kernel : NULL;
    if (!repeats_main_shape(request, node) || !(selection = gpm_map_put(&selections, node, 0)))
        return NULL;
    selection->shape = request->shape;
    if (!communicates(request->kernel) && (selection->kernel = malloc(sizeof *selection->kernel)))
        *selection->kernel =
            (struct gpm_probed_kernel){.context = request->context, .device = request->device};
    return selection->kernel;
}

struct gpm_probed_kernel *gpm_probe_select(const struct gpm_gpu_request *request, gpm_ref kernel,
                                           const struct gpm_node *launcher)
{
    if (!passes_filter(launcher))
        return NULL;
    pthread_mutex_lock(&lock);
    struct gpm_probed_kernel *state = select_launch(request, kernel);
    const bool *is_safe = gpm_map_find(&verdicts, kernel, 0);
    if (state && (state->is_done || !is_safe || !*is_safe))
        state = NULL;
    pthread_mutex_unlock(&lock);
    return state;
}

bool gpm_probe_needs_trial(const struct gpm_gpu_request *request, gpm_ref kernel,
                           const struct gpm_node *launcher)
{
    if (!passes_filter(launcher))
        return false;
    pthread_mutex_lock(&lock);
    bool has_verdict = gpm_map_find(&verdicts, kernel, 0);
    pthread_mutex_unlock(&lock);
    return !has_verdict && !communicates(request->kernel);
}

void gpm_probe_set_safe(gpm_ref kernel, bool is_safe)
{
    pthread_mutex_lock(&lock);
    bool *verdict = gpm_map_put(&verdicts, kernel, 0);
    if (verdict)
        *verdict = is_safe;
    pthread_mutex_unlock(&lock);
}
