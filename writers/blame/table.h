/* Collects /blame. A source of blame charges lost time to a cause and a rank, in any order, and
 * charges with the same cause become one row. For the main thread only. Running out of memory is
 * fatal. */
#ifndef GPM_WRITERS_BLAME_TABLE_H
#define GPM_WRITERS_BLAME_TABLE_H

#include "src/base/hash_map.h"
#include "writers/hdf5/tables.h"
#include "writers/name_tables.h"

struct gpm_blame {
    const struct gpm_name_tables *names;
    struct gpm_array rows; /* of struct gpm_blame_row; gpm_blame_write puts the costliest first */
    struct gpm_map index;  /* of the rows, plus 1, by their keys */
    struct gpm_map parts;  /* each row's cost by rank, by waiting node and by frame */
};

void gpm_blame_init(struct gpm_blame *blame, const struct gpm_name_tables *names);

/* The members are the columns of /blame. */
#define GPM_BLAME_CHARGE(...)                                                                      \
    GPM_FILE_ROW(blame, .late_role = GPM_UNKNOWN, .waiting_role = GPM_UNKNOWN, __VA_ARGS__)

/* Takes a GPM_BLAME_CHARGE with .loss, .cause, .late_rank and .cost_ns, and as far as they are
 * known .node, .frame, .waiting_node, the roles, .late_rank_ns and .mean_ns. The function is the
 * frame's. */
void gpm_blame_charge(struct gpm_blame *blame, struct gpm_blame_row charge);

/* Appends the table to the file. Nothing may be charged afterwards. */
void gpm_blame_write(struct gpm_blame *blame, struct gpm_hdf5_file *file);

#endif
