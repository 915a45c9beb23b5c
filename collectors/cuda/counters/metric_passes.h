/* Arranges the requested metrics into groups that one chip can measure, and counts each group's
 * passes. Needs no GPU. One thread at a time may call these. They return false with probe->error
 * set. */
#ifndef GPM_CUDA_COUNTERS_METRIC_PASSES_H
#define GPM_CUDA_COUNTERS_METRIC_PASSES_H

#include "src/device/probe_api.h"

#include <cupti_profiler_host.h>

enum { GPM_MAX_METRICS = 100, GPM_MAX_PASSES = 32, GPM_MAX_GROUPS = 4 };

/* A parameter struct of CUPTI's, with its size filled in. */
#define GPM_PARAMETERS(type, ...) ((type){.structSize = type##_STRUCT_SIZE, __VA_ARGS__})

/* Metrics that are measured together, in a launch for each pass. */
struct gpm_metric_group {
    const char *names[GPM_MAX_METRICS + 1]; /* the last may be gpm_running_percent_metric */
    size_t count, passes, config_size;
    uint8_t *config;
    CUpti_Profiler_Host_Object *host;
};

struct gpm_metric_plan {
    struct gpm_metric_group groups[GPM_MAX_GROUPS];
    size_t count;
};

/* Parses GPROF_MPI_COUNTERS. Call it once, before gpm_metric_plan_make. */
bool gpm_metric_plan_parse_setting(const struct gpm_probe_events *events, struct gpm_probe *probe);

/* Leaves out, with a warning, the metrics that the chip lacks. `available` may be NULL. */
bool gpm_metric_plan_make(struct gpm_metric_plan *plan, const char *chip, const uint8_t *available);

#endif
