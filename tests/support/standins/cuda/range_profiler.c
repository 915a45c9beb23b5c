/* A stand-in for CUPTI's range profiler, on a GH100. Names and passes are those of the real
 * library, which needs no GPU for them; STANDIN_CHIP names another chip. It aborts at a call out of
 * order.
 *
 * A metric's value is 1000 times the length of the kernel's name, plus the length of its own. But
 * a range lasts twice as long as its kernel, which shows in the metrics of `factors`.
 * STANDIN_FAIL takes the name of a function without "cupti", or else permission or no_range. */
#include "tests/support/standins/cuda/standin.h"

#if __has_include(<cupti_range_profiler.h>)
#include <assert.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct data {
    size_t passes, kernel;
};

static enum state { DISABLED, ENABLED, CONFIGURED, STARTED, PUSHED, STOPPED } state;
static CUpti_RangeProfiler_SetConfig_Params config;
static size_t passes, kernels, kernel_length;
static bool is_initialised;

#define FORWARD(name)                                                                              \
    CUptiResult cuptiProfilerHost##name(CUpti_Profiler_Host_##name##_Params *pParams)              \
    {                                                                                              \
        return ((CUptiResult(*)(void *))standin_real(__func__))(pParams);                          \
    }
FORWARD(Initialize)
FORWARD(Deinitialize)
FORWARD(ConfigAddMetrics)
FORWARD(GetConfigImageSize)
FORWARD(GetConfigImage)
FORWARD(GetNumOfPasses)

static CUptiResult result_of(const char *function)
{
    return standin_fails(function + strlen("cupti")) ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

/* A call that stops or disables takes effect even if it is made to fail. */
static CUptiResult step(const char *function, bool is_in_order, enum state next, bool winds_down)
{
    assert(is_in_order);
    CUptiResult result = result_of(function);
    if (!result || winds_down)
        state = next;
    return result;
}

static void on_launch(const char *kernel, bool has_records)
{
    assert(state == DISABLED || (state == PUSHED && !has_records));
    if (state == PUSHED) {
        kernels++;
        kernel_length = strlen(kernel);
    }
}

static void on_destroy(void)
{
    state = DISABLED;
}

__attribute__((destructor)) static void check_disabled(void)
{
    assert(state == DISABLED || standin_is_busy());
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *pParams)
{
    is_initialised = pParams->structSize;
    standin_on_launch = on_launch;
    standin_on_destroy = on_destroy;
    return result_of(__func__);
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *pParams)
{
    const char *chip = getenv("STANDIN_CHIP");
    pParams->pChipName = chip ? chip : "GH100";
    return result_of(__func__);
}

CUptiResult
cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params *pParams)
{
    assert(is_initialised && pParams->ctx && state == DISABLED);
    return standin_fails("permission") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : result_of(__func__);
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *pParams)
{
    pParams->pRangeProfilerObject = (CUpti_RangeProfiler_Object *)pParams->ctx;
    kernels = 0;
    return step(__func__, is_initialised && state == DISABLED, ENABLED, false);
}

CUptiResult
cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params *pParams)
{
    pParams->counterDataSize = sizeof(struct data);
    return step(__func__, state == ENABLED, ENABLED, false);
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params *pParams)
{
    memset(pParams->pCounterData, 0, pParams->counterDataSize);
    return step(__func__, state == ENABLED, ENABLED, false);
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params *pParams)
{
    config = *pParams;
    CUpti_Profiler_Host_GetNumOfPasses_Params count = {
        CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE, .configImageSize = config.configSize,
        .pConfigImage = (uint8_t *)config.pConfig};
    cuptiProfilerHostGetNumOfPasses(&count);
    passes = count.numOfPasses;
    assert(config.range == CUPTI_UserRange); /* in the other, a launch blocks */
    assert(config.replayMode != CUPTI_KernelReplay && config.passIndex < passes);
    return step(__func__, state == ENABLED, CONFIGURED, false);
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params *pParams)
{
    assert(!standin_is_busy());
    return step(__func__, pParams->pRangeProfilerObject && state == CONFIGURED, STARTED, false);
}

CUptiResult cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params *pParams)
{
    return step(__func__, pParams->pRangeName && state == STARTED, PUSHED, false);
}

CUptiResult cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params *pParams)
{
    assert(!standin_is_busy()); /* the real one blocks */
    return step(__func__, pParams->pRangeProfilerObject && state == PUSHED, STARTED, true);
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params *pParams)
{
    assert(!standin_is_busy()); /* the real one blocks, and blocks all launches with it */
    pParams->isAllPassSubmitted = config.passIndex + 1 == passes;
    return step(__func__, state == STARTED, STOPPED, true);
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params *pParams)
{
    struct data *data = (void *)config.pCounterDataImage;
    assert(pParams->pRangeProfilerObject && data->passes <= passes);
    standin_synchronize();
    if (kernels == 1 && !standin_fails("no_range")) {
        assert(data->passes == config.passIndex &&
               (!data->passes || data->kernel == kernel_length));
        *data = (struct data){.passes = data->passes + 1, .kernel = kernel_length};
    }
    return step(__func__, state == STOPPED, STOPPED, true);
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *pParams)
{
    return step(__func__,
                pParams->pRangeProfilerObject && state != DISABLED && state != STARTED &&
                    state != PUSHED,
                DISABLED, true);
}

CUptiResult
cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params *pParams)
{
    pParams->numTotalRanges =
        ((const struct data *)(const void *)pParams->pCounterDataImage)->passes > 0;
    return result_of(__func__);
}

static double value_of(const char *metric, size_t kernel)
{
    static const struct {
        const char *metric;
        double factor;
    } factors[] = {{"gpu__time_duration.sum", 2},
                   {"sm__cycles_elapsed.max", 2},
                   {"sm__inst_executed.avg.peak_sustained_elapsed", 2},
                   {"dram__bytes.sum.pct_of_peak_sustained_elapsed", 0.5},
                   {"dram__bytes.sum.per_second", 0.5},
                   {"sm__inst_executed.avg.per_cycle_elapsed", 0.5}};
    if (standin_fails(metric))
        return NAN;
    if (strcmp(metric, "sm__cycles_active.max.pct_of_peak_sustained_elapsed") == 0)
        return 50;
    double value = (double)(1000 * kernel + strlen(metric));
    for (size_t i = 0; i < sizeof factors / sizeof *factors; i++)
        value *= strcmp(metric, factors[i].metric) == 0 ? factors[i].factor : 1;
    return value;
}

CUptiResult
cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *pParams)
{
    const struct data *data = (const void *)pParams->pCounterDataImage;
    assert(data->passes == passes);
    for (size_t i = 0; i < pParams->numMetrics; i++)
        pParams->pMetricValues[i] = value_of(pParams->ppMetricNames[i], data->kernel);
    return result_of(__func__);
}
#endif
