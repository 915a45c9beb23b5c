/* The time that a rank's main thread spends between polls. It is waiting, though no MPI call has
 * it. For the main thread only. */
#ifndef GPM_WRITERS_BLAME_POLLING_H
#define GPM_WRITERS_BLAME_POLLING_H

#include "writers/blame/rank_rows.h"

struct gpm_polling {
    double ns;
    int64_t node; /* the call that it waits for most; -1 for none */
};

/* Takes that time out of the rank's samples. */
struct gpm_polling gpm_take_polling(struct gpm_rank_rows *rows);

#endif
