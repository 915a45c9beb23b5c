/* The error of a sum of rows of /estimates, as model/estimates.py of the Python package has it. */
#ifndef GPM_WRITERS_ESTIMATE_ERROR_H
#define GPM_WRITERS_ESTIMATE_ERROR_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* All zero for a sum that was measured. */
struct gpm_estimate_error {
    bool is_estimate;
    double variance; /* of the random part; NaN if unknown */
    double bias;
};

static inline void gpm_error_add(struct gpm_estimate_error *sum, int64_t error_ns, int64_t bias_ns)
{
    const double bias = fmax((double)bias_ns, 0), error = (double)error_ns;
    sum->is_estimate = true;
    sum->variance += error < 0 ? NAN : fmax(error * error - bias * bias, 0);
    sum->bias += bias;
}

/* Half of the 95% confidence interval; NaN if unknown. */
static inline double gpm_error_margin_ns(struct gpm_estimate_error error)
{
    return 1.96 * sqrt(error.variance + error.bias * error.bias);
}

#endif
