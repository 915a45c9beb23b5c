#include "writers/blame/roles.h"

#include "writers/fatal.h"

#include <math.h>

enum { LEAST_CALLS = 3 };
/* The ends of a pipeline share half of their places with its middle. */
static const double least_resemblance = 0.3;

void gpm_roles_init(struct gpm_roles *roles)
{
    *roles = (struct gpm_roles){.weights = GPM_MAP_OF(double)};
}

/* Logarithmic, so that one loop of polls does not outweigh all else. */
static double weight_of(const struct gpm_rank_rows *rows, const struct gpm_timings_row *timing)
{
    return timing->count >= LEAST_CALLS && gpm_is_communication(rows->names, timing->node)
               ? log2((double)timing->count)
               : 0;
}

static double weight_in_role(const struct gpm_roles *roles, int32_t role, int64_t node)
{
    const double *weight = gpm_map_find(&roles->weights, (uint64_t)role + 1, (uint64_t)node);
    return weight ? *weight : 0;
}

/* The overlap coefficient, from 0 to 1. A rank that hardly communicates resembles any other. */
static double resemblance(const struct gpm_roles *roles, int32_t role,
                          const struct gpm_rank_rows *rows)
{
    double shared = 0, total = 0;
    for (size_t i = 0; i < rows->timings.count; i++) {
        const struct gpm_timings_row *timing = gpm_array_at(&rows->timings, i);
        const double weight = weight_of(rows, timing);
        total += weight;
        if (weight > 0)
            shared += fmin(weight, weight_in_role(roles, role, timing->node));
    }
    const double least = fmin(total, roles->totals[role]);
    return least > 0 ? shared / least : 1;
}

static int32_t add_role(struct gpm_roles *roles, const struct gpm_rank_rows *rows)
{
    const int32_t role = roles->count++;
    for (size_t i = 0; i < rows->timings.count; i++) {
        const struct gpm_timings_row *timing = gpm_array_at(&rows->timings, i);
        const double weight = weight_of(rows, timing);
        roles->totals[role] += weight;
        if (weight > 0)
            *(double *)gpm_or_fail(
                gpm_map_put(&roles->weights, (uint64_t)role + 1, (uint64_t)timing->node)) = weight;
    }
    return role;
}

int32_t gpm_roles_assign(struct gpm_roles *roles, const struct gpm_rank_rows *rows)
{
    int32_t best = 0;
    double most = -1;
    for (int32_t role = 0; role < roles->count; role++) {
        const double alike = resemblance(roles, role, rows);
        if (alike > most) {
            most = alike;
            best = role;
        }
    }
    if (most < least_resemblance && roles->count < GPM_MAX_ROLES)
        best = add_role(roles, rows);
    roles->ranks[best]++;
    return best;
}
