/* A measured range is some 0.1 ms longer than its kernel, since the host opens and closes it. So a
 * metric that depends on the elapsed time is corrected to the time in which the kernel ran. */
#ifndef GPM_CUDA_COUNTERS_ELAPSED_TIME_H
#define GPM_CUDA_COUNTERS_ELAPSED_TIME_H

#include <stdbool.h>

/* The metric for the percentage of the range in which the busiest multiprocessor had work. */
extern const char gpm_running_percent_metric[];

bool gpm_metric_depends_on_elapsed_time(const char *metric);
/* Not finite for such a metric if `running_percent` is NaN. */
double gpm_metric_while_running(const char *metric, double value, double running_percent);

#endif
