#include "collectors/cuda/counters/metric_passes.h"

#include "collectors/cuda/counters/elapsed_time.h"
#include "collectors/cuda/probe_errors.h"
#include "src/base/compiler.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define PEAK(precision)                                                                            \
    "sm__sass_thread_inst_executed_op_" #precision "fma_pred_on.sum.peak_sustained"
#define OPERATION(name) "smsp__sass_thread_inst_executed_op_" #name "_pred_on.sum"

/* A metric that is divided by the duration is in the duration's group, so that both come from one
 * launch. Floating-point operations have their own group: CUPTI counts them by patching the kernel,
 * which slows it. */
static const char *const default_metrics[GPM_MAX_GROUPS - 1][10] = {
    {"gpu__time_duration.sum", "dram__bytes.sum", "dram__bytes.sum.pct_of_peak_sustained_elapsed",
     "sm__inst_executed.avg.per_cycle_active", "sm__warps_active.avg.pct_of_peak_sustained_active",
     "sm__cycles_elapsed.avg.per_second", PEAK(d), PEAK(f), PEAK(h)},
    {OPERATION(dadd), OPERATION(dmul), OPERATION(dfma), OPERATION(fadd), OPERATION(fmul),
     OPERATION(ffma), OPERATION(hadd), OPERATION(hmul), OPERATION(hfma)},
    {"lts__t_sector_hit_rate.pct"}};

static const struct gpm_probe_events *events;
static struct gpm_probe *probe;
static const char *named_metrics[GPM_MAX_METRICS + 1];
static bool wants_defaults;

struct chip {
    const char *name;
    const uint8_t *available;
};

bool gpm_metric_plan_parse_setting(const struct gpm_probe_events *events_, struct gpm_probe *probe_)
{
    static char list[PATH_MAX];
    events = events_;
    probe = probe_;
    snprintf(list, sizeof list, "%s", events->metrics);
    size_t count = 0;
    for (char *rest = list, *name; (name = strsep(&rest, ","));) {
        if (strcmp(name, "default") == 0) {
            wants_defaults = true;
        } else if (count == GPM_MAX_METRICS) {
            snprintf(probe->error, sizeof probe->error, "it names more than %d metrics",
                     GPM_MAX_METRICS);
            return false;
        } else {
            named_metrics[count++] = name;
        }
    }
    return true;
}

static void close_host_object(CUpti_Profiler_Host_Object *host)
{
    cuptiProfilerHostDeinitialize(
        &GPM_PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = host));
}

/* *host is NULL if the chip lacks one of the metrics. A host object that has refused one metric
 * refuses all later ones. */
static bool open_host_object(struct chip chip, const char **names, size_t count,
                             CUpti_Profiler_Host_Object **host)
{
    CUpti_Profiler_Host_Initialize_Params start = GPM_PARAMETERS(
        CUpti_Profiler_Host_Initialize_Params, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
        .pChipName = chip.name, .pCounterAvailabilityImage = chip.available);
    if (!GPM_PROBE_CALL(probe, cuptiProfilerHostInitialize, &start))
        return false;
    *host = start.pHostObject;
    if (cuptiProfilerHostConfigAddMetrics(
            &GPM_PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, .pHostObject = *host,
                            .ppMetricNames = names, .numMetrics = count))) {
        close_host_object(*host);
        *host = NULL;
    }
    return true;
}

static bool drop_unknown(struct chip chip, struct gpm_metric_group *group)
{
    size_t kept = 0;
    for (size_t i = 0; i < group->count; i++) {
        CUpti_Profiler_Host_Object *host;
        if (!open_host_object(chip, &group->names[i], 1, &host))
            return false;
        if (host) {
            close_host_object(host);
            group->names[kept++] = group->names[i];
        } else {
            char message[300];
            snprintf(message, sizeof message,
                     "%s has no metric %.150s; a name needs a suffix such as .sum, and ncu "
                     "--query-metrics lists them",
                     chip.name, group->names[i]);
            events->report_loss(message);
        }
    }
    group->count = kept && group->names[0] == gpm_running_percent_metric ? 0 : kept;
    return true;
}

static bool configure(struct gpm_metric_group *group)
{
    CUpti_Profiler_Host_GetConfigImageSize_Params size =
        GPM_PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = group->host);
    if (!GPM_PROBE_CALL(probe, cuptiProfilerHostGetConfigImageSize, &size))
        return false;
    group->config_size = size.configImageSize;
    if (!(group->config = malloc(group->config_size)))
        return gpm_probe_check(probe, "malloc", CUPTI_ERROR_OUT_OF_MEMORY);
    CUpti_Profiler_Host_GetNumOfPasses_Params passes =
        GPM_PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params,
                       .configImageSize = group->config_size, .pConfigImage = group->config);
    if (!GPM_PROBE_CALL(probe, cuptiProfilerHostGetConfigImage,
                        &GPM_PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params,
                                        .pHostObject = group->host,
                                        .configImageSize = group->config_size,
                                        .pConfigImage = group->config)) ||
        !GPM_PROBE_CALL(probe, cuptiProfilerHostGetNumOfPasses, &passes))
        return false;
    group->passes = passes.numOfPasses;
    if (group->passes > GPM_MAX_PASSES)
        snprintf(probe->error, sizeof probe->error,
                 "its metrics take %zu launches of each kernel, and the limit is %d; name fewer",
                 group->passes, GPM_MAX_PASSES);
    return group->passes <= GPM_MAX_PASSES;
}

static bool add_group(struct gpm_metric_plan *plan, struct chip chip, const char *const *names)
{
    struct gpm_metric_group *group = &plan->groups[plan->count];
    bool needs_running_time = false;
    for (*group = (struct gpm_metric_group){0}; *names; names++) {
        group->names[group->count++] = *names;
        needs_running_time |= gpm_metric_depends_on_elapsed_time(*names);
    }
    if (needs_running_time)
        group->names[group->count++] = gpm_running_percent_metric;
    if (!open_host_object(chip, group->names, group->count, &group->host))
        return false;
    if (!group->host &&
        (!drop_unknown(chip, group) ||
         (group->count && !open_host_object(chip, group->names, group->count, &group->host))))
        return false;
    plan->count += group->host != NULL;
    return !group->host || configure(group);
}

bool gpm_metric_plan_make(struct gpm_metric_plan *plan, const char *name, const uint8_t *available)
{
    struct chip chip = {name, available};
    for (size_t i = 0; wants_defaults && i < GPM_COUNT(default_metrics); i++)
        if (!add_group(plan, chip, default_metrics[i]))
            return false;
    if (*named_metrics && !add_group(plan, chip, named_metrics))
        return false;
    if (!plan->count)
        snprintf(probe->error, sizeof probe->error, "%s has none of the metrics", name);
    return plan->count;
}
