#include "collectors/cuda/counters/elapsed_time.h"

#include <fnmatch.h>
#include <stddef.h>

const char gpm_running_percent_metric[] = "sm__cycles_active.max.pct_of_peak_sustained_elapsed";

static bool matches_any(const char *metric, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, metric, 0) != 0)
        patterns++;
    return *patterns;
}

/* 1 for a metric that is proportional to the elapsed time, and -1 for one that is divided by it. A
 * clock rate is both. The front end is always active. */
static int power_of_time(const char *metric)
{
    static const char *const amounts[] = {
        "gpu__time_duration*",      "gpu__time_active.*",      "*_cycles_elapsed.*",
        "fe__cycles_active.*",      "*__cycles_in_*",          "*.peak_sustained_elapsed*",
        "*.peak_sustained_region*", "*.peak_sustained_frame*", NULL};
    static const char *const rates[] = {"*.per_second",
                                        "*.per_cycle_elapsed",
                                        "*.per_cycle_in_*",
                                        "*.pct_of_peak_*_elapsed",
                                        "*.pct_of_peak_*_region",
                                        "*.pct_of_peak_*_frame",
                                        NULL};
    return matches_any(metric, amounts) - matches_any(metric, rates);
}

bool gpm_metric_depends_on_elapsed_time(const char *metric)
{
    return power_of_time(metric);
}

double gpm_metric_while_running(const char *metric, double value, double running_percent)
{
    const int power = power_of_time(metric);
    return !power ? value : value * (power > 0 ? running_percent / 100 : 100 / running_percent);
}
