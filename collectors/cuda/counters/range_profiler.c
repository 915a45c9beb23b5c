/* The probe for GPROF_MPI_COUNTERS. Each launch makes one pass, and CUPTI never replays a kernel:
 * that would restore device memory, and could undo a message that was arriving there. The range is
 * a CUPTI_UserRange, since in a CUPTI_AutoRange a launch does not return until its kernel ends. */
#include "collectors/cuda/context_wait.h"
#include "collectors/cuda/counters/elapsed_time.h"
#include "collectors/cuda/counters/metric_passes.h"
#include "collectors/cuda/probe_errors.h"
#include "src/base/compiler.h"
#include "src/base/hash_map.h"

#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <math.h>
#include <stdlib.h>

#define CALL(function, ...) GPM_PROBE_CALL(probe, function, __VA_ARGS__)
#define PROFILER_PARAMETERS(type, ...)                                                             \
    GPM_PARAMETERS(type, .pRangeProfilerObject = range_profiler, __VA_ARGS__)

/* How far a kernel has come through the plan. */
struct progress {
    size_t group, pass, data_size;
    uint8_t data[]; /* the counters of the group's passes so far */
};

gpm_probe_entry gpm_probe_attach;

static const struct gpm_probe_events *events;
static struct gpm_probe *probe;
static struct gpm_map plans = GPM_MAP_OF(struct gpm_metric_plan); /* by device + 1 */
static CUpti_RangeProfiler_Object *range_profiler;

static bool make_plan(struct gpm_metric_plan *plan, const struct gpm_probed_kernel *kernel)
{
    CUpti_Device_GetChipName_Params chip =
        GPM_PARAMETERS(CUpti_Device_GetChipName_Params, .deviceIndex = kernel->device);
    CUpti_Profiler_GetCounterAvailability_Params available =
        GPM_PARAMETERS(CUpti_Profiler_GetCounterAvailability_Params, .ctx = kernel->context);
    if (!CALL(cuptiProfilerInitialize, &GPM_PARAMETERS(CUpti_Profiler_Initialize_Params)) ||
        !CALL(cuptiDeviceGetChipName, &chip) ||
        !CALL(cuptiProfilerGetCounterAvailability, &available))
        return false;
    /* Never freed: the plan's host objects may point into the image. */
    if (available.counterAvailabilityImageSize)
        available.pCounterAvailabilityImage = malloc(available.counterAvailabilityImageSize);
    return CALL(cuptiProfilerGetCounterAvailability, &available) &&
           gpm_metric_plan_make(plan, chip.pChipName, available.pCounterAvailabilityImage);
}

static struct gpm_metric_plan *plan_for(const struct gpm_probed_kernel *kernel)
{
    struct gpm_metric_plan *plan = gpm_map_put(&plans, kernel->device + 1, 0);
    if (!plan)
        gpm_probe_check(probe, "malloc", CUPTI_ERROR_OUT_OF_MEMORY);
    return plan && (plan->count || make_plan(plan, kernel)) ? plan : NULL;
}

static bool clear_data(struct gpm_probed_kernel *kernel, struct gpm_metric_group *group,
                       size_t group_index)
{
    CUpti_RangeProfiler_GetCounterDataSize_Params size = PROFILER_PARAMETERS(
        CUpti_RangeProfiler_GetCounterDataSize_Params, .pMetricNames = group->names,
        .numMetrics = group->count, .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    if (!CALL(cuptiRangeProfilerGetCounterDataSize, &size))
        return false;
    free(kernel->state);
    struct progress *progress = kernel->state = calloc(1, sizeof *progress + size.counterDataSize);
    if (!progress)
        return gpm_probe_check(probe, "malloc", CUPTI_ERROR_OUT_OF_MEMORY);
    *progress = (struct progress){.group = group_index, .data_size = size.counterDataSize};
    return CALL(cuptiRangeProfilerCounterDataImageInitialize,
                &PROFILER_PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
                                     .counterDataSize = progress->data_size,
                                     .pCounterData = progress->data));
}

static bool configure(struct gpm_probed_kernel *kernel, struct gpm_metric_plan *plan)
{
    struct progress *progress = kernel->state;
    size_t group_index = progress ? progress->group : 0;
    struct gpm_metric_group *group = &plan->groups[group_index];
    if ((!progress || !progress->pass) && !clear_data(kernel, group, group_index))
        return false;
    progress = kernel->state;
    return CALL(cuptiRangeProfilerSetConfig,
                &PROFILER_PARAMETERS(
                    CUpti_RangeProfiler_SetConfig_Params, .configSize = group->config_size,
                    .pConfig = group->config, .counterDataImageSize = progress->data_size,
                    .pCounterDataImage = progress->data, .range = CUPTI_UserRange,
                    .replayMode = group->passes > 1 ? CUPTI_ApplicationReplay : CUPTI_UserReplay,
                    .maxRangesPerPass = 1, .numNestingLevels = 1, .minNestingLevel = 1,
                    .passIndex = progress->pass, .targetNestingLevel = 1));
}

static CUptiResult disable(void)
{
    return cuptiRangeProfilerDisable(&PROFILER_PARAMETERS(CUpti_RangeProfiler_Disable_Params));
}

static bool start(void)
{
    if (!CALL(cuptiRangeProfilerStart, &PROFILER_PARAMETERS(CUpti_RangeProfiler_Start_Params)))
        return false;
    if (CALL(cuptiRangeProfilerPushRange,
             &PROFILER_PARAMETERS(CUpti_RangeProfiler_PushRange_Params, .pRangeName = "gprof_mpi")))
        return true;
    cuptiRangeProfilerStop(&PROFILER_PARAMETERS(CUpti_RangeProfiler_Stop_Params));
    return false;
}

static bool begin(struct gpm_probed_kernel *kernel)
{
    struct gpm_metric_plan *plan = plan_for(kernel);
    CUpti_RangeProfiler_Enable_Params enable =
        GPM_PARAMETERS(CUpti_RangeProfiler_Enable_Params, .ctx = kernel->context);
    if (!plan || !CALL(cuptiRangeProfilerEnable, &enable))
        return false;
    range_profiler = enable.pRangeProfilerObject;
    if (configure(kernel, plan) && start())
        return true;
    disable();
    return false;
}

static bool evaluate(struct gpm_metric_group *group, const struct progress *progress)
{
    double values[GPM_COUNT(group->names)];
    CUpti_RangeProfiler_GetCounterDataInfo_Params found = GPM_PARAMETERS(
        CUpti_RangeProfiler_GetCounterDataInfo_Params, .pCounterDataImage = progress->data,
        .counterDataImageSize = progress->data_size);
    if (!CALL(cuptiRangeProfilerGetCounterDataInfo, &found))
        return false;
    if (!found.numTotalRanges) {
        events->report_loss("CUPTI did not measure some launches");
        return true;
    }
    if (!CALL(cuptiProfilerHostEvaluateToGpuValues,
              &GPM_PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues_Params,
                              .pHostObject = group->host, .pCounterDataImage = progress->data,
                              .counterDataImageSize = progress->data_size,
                              .ppMetricNames = group->names, .numMetrics = group->count,
                              .pMetricValues = values)))
        return false;
    size_t count = group->count;
    const double running_percent =
        group->names[count - 1] == gpm_running_percent_metric ? values[--count] : NAN;
    for (size_t i = 0; i < count; i++)
        events->counter(group->names[i],
                        gpm_metric_while_running(group->names[i], values[i], running_percent));
    return true;
}

static bool finish_pass(struct gpm_probed_kernel *kernel, bool has_run)
{
    struct gpm_metric_plan *plan = plan_for(kernel);
    struct progress *progress = kernel->state;
    struct gpm_metric_group *group = &plan->groups[progress->group];
    CUpti_RangeProfiler_DecodeData_Params decoded =
        PROFILER_PARAMETERS(CUpti_RangeProfiler_DecodeData_Params);
    bool is_popped =
        CALL(cuptiRangeProfilerPopRange, &PROFILER_PARAMETERS(CUpti_RangeProfiler_PopRange_Params));
    CUpti_RangeProfiler_Stop_Params stop = PROFILER_PARAMETERS(CUpti_RangeProfiler_Stop_Params);
    if (!CALL(cuptiRangeProfilerStop, &stop) || !is_popped ||
        !CALL(cuptiRangeProfilerDecodeData, &decoded))
        return false;
    if (has_run && ++progress->pass < group->passes)
        return true;
    progress->pass = 0;
    kernel->is_done = ++progress->group == plan->count;
    if (has_run && stop.isAllPassSubmitted && !decoded.numOfRangeDropped)
        return evaluate(group, progress);
    events->report_loss(has_run ? "CUPTI did not measure some launches"
                                : "a launch that was to be measured failed");
    return true;
}

static bool end(struct gpm_probed_kernel *kernel, bool has_run)
{
    bool is_finished = finish_pass(kernel, has_run);
    CUptiResult result = disable();
    return is_finished && gpm_probe_check(probe, "cuptiRangeProfilerDisable", result);
}

static void discard(void)
{
    cuptiRangeProfilerPopRange(&PROFILER_PARAMETERS(CUpti_RangeProfiler_PopRange_Params));
    cuptiRangeProfilerStop(&PROFILER_PARAMETERS(CUpti_RangeProfiler_Stop_Params));
    cuptiRangeProfilerDecodeData(&PROFILER_PARAMETERS(CUpti_RangeProfiler_DecodeData_Params));
    disable();
}

static enum gpm_gpu_state wait_for_gpu(void *context, int64_t timeout_ns)
{
    return gpm_context_wait(probe, context, timeout_ns);
}

GPM_EXPORT bool gpm_probe_attach(const struct gpm_probe_events *events_, struct gpm_probe *probe_)
{
    events = events_;
    probe = probe_;
    *probe =
        (struct gpm_probe){.wait = wait_for_gpu, .begin = begin, .end = end, .discard = discard};
    return gpm_probe_may_start(events, probe) && gpm_metric_plan_parse_setting(events, probe);
}
