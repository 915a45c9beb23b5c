/* Tells apart ranks that run different parts of a program, such as a manager and its workers, by
 * the places at which they communicate repeatedly. A rank takes the role of the first earlier rank
 * that it resembles. For the main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_BLAME_ROLES_H
#define GPM_WRITERS_BLAME_ROLES_H

#include "writers/blame/rank_rows.h"

enum { GPM_MAX_ROLES = 8 };

struct gpm_roles {
    int32_t count;
    struct gpm_map weights; /* of the first rank of each role, by role + 1 and node */
    double totals[GPM_MAX_ROLES];
    int64_t ranks[GPM_MAX_ROLES];
};

void gpm_roles_init(struct gpm_roles *roles);
int32_t gpm_roles_assign(struct gpm_roles *roles, const struct gpm_rank_rows *rows);

#endif
