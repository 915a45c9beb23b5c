/* The frame that a sample's time is charged to: the program's function that called into the C
 * library or a runtime library, since that is the code which the user can change. */
#ifndef GPM_WRITERS_SAMPLES_CHARGED_FRAME_H
#define GPM_WRITERS_SAMPLES_CHARGED_FRAME_H

#include "writers/name_tables.h"

struct gpm_charge {
    int64_t frame;  /* the innermost that is native or Python; with none, the innermost */
    int64_t callee; /* the function that this called; -1 if it is the innermost */
};

struct gpm_charge gpm_charge_of(const struct gpm_name_tables *names, int64_t innermost);

/* For a frame with no symbol, the nearest function above it that has one, such as its library's
 * exported function. -1 if that is in another file, or is where its thread starts, as main is. */
int64_t gpm_named_caller(const struct gpm_name_tables *names, int64_t own);

#endif
