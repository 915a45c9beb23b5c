/* Numbers what a rank can spend its time on: a sort of delay, in a node and a function. For the
 * main thread only. Running out of memory is fatal. */
#ifndef GPM_WRITERS_BLAME_CAUSES_H
#define GPM_WRITERS_BLAME_CAUSES_H

#include "src/base/hash_map.h"
#include "writers/name_tables.h"

/* As a function: all of a node's self time, which is measured and not sampled. */
enum { GPM_WHOLE_NODE = -2 };

struct gpm_blame_cause {
    enum gpm_delay delay;
    int64_t node, function;
    int64_t frame, frame_ns; /* the function's frame with the most time in one row of samples */
};

struct gpm_blame_causes {
    const struct gpm_name_tables *names;
    struct gpm_array causes; /* of struct gpm_blame_cause */
    struct gpm_map numbers;  /* of the causes, plus 1 */
    struct gpm_array owners; /* for each frame, gpm_owner_frame + 1; 0 until it is needed */
};

void gpm_causes_init(struct gpm_blame_causes *causes, const struct gpm_name_tables *names);

int32_t gpm_cause_number(struct gpm_blame_causes *causes, enum gpm_delay delay, int64_t node,
                         int64_t function);
/* -1 for a sample in communication, or in starting or ending it. */
int32_t gpm_cause_of_sample(struct gpm_blame_causes *causes, int64_t node, int64_t frame,
                            int64_t activity, int64_t time_ns);

/* Whether the file is in the standard library or an installed package. */
bool gpm_is_python_library(const char *path);

/* The frame of a stack that a user would know: the innermost of a Python script, or else the
 * one that samples are charged to. */
int64_t gpm_owner_frame(struct gpm_blame_causes *causes, int64_t innermost);

static inline const struct gpm_blame_cause *gpm_cause_at(const struct gpm_blame_causes *causes,
                                                         int32_t number)
{
    return gpm_array_at(&causes->causes, (size_t)number);
}

#endif
