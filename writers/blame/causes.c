#include "writers/blame/causes.h"

#include "writers/fatal.h"
#include "writers/samples/charged_frame.h"
#include "writers/samples/frames.h"

#include <string.h>

void gpm_causes_init(struct gpm_blame_causes *causes, const struct gpm_name_tables *names)
{
    *causes = (struct gpm_blame_causes){.names = names,
                                        .causes = GPM_ARRAY_OF(struct gpm_blame_cause),
                                        .numbers = GPM_MAP_OF(int32_t),
                                        .owners = GPM_ARRAY_OF(int64_t)};
}

int32_t gpm_cause_number(struct gpm_blame_causes *causes, enum gpm_delay delay, int64_t node,
                         int64_t function)
{
    int32_t *number = gpm_or_fail(
        gpm_map_put(&causes->numbers, (uint64_t)(node + 2) << 8 | delay, (uint64_t)function));
    if (!*number) {
        *(struct gpm_blame_cause *)gpm_or_fail(gpm_array_add(&causes->causes, 1)) =
            (struct gpm_blame_cause){delay, node, function, .frame = GPM_UNKNOWN};
        *number = (int32_t)causes->causes.count;
    }
    return *number - 1;
}

bool gpm_is_python_library(const char *path)
{
    return strstr(path, "/lib/python") || strstr(path, "/lib64/python") ||
           strstr(path, "-packages/") || strncmp(path, "<frozen ", strlen("<frozen ")) == 0;
}

/* Python gives a comprehension a frame of its own, but its user thinks of the function around it.
 */
static bool is_comprehension(const char *name)
{
    const char *last = strrchr(name, '<');
    return last && (strcmp(last, "<genexpr>") == 0 || strstr(last, "comp>"));
}

static int64_t find_owner(const struct gpm_name_tables *names, int64_t innermost)
{
    int64_t in_library = GPM_UNKNOWN;
    for (int64_t frame = innermost; frame >= 0; frame = gpm_names_frame(names, frame)->parent) {
        const struct gpm_functions_row *function =
            gpm_names_function(names, gpm_names_frame(names, frame)->function);
        if (function->kind != GPM_PYTHON || is_comprehension(gpm_names_text(names, function->name)))
            continue;
        if (!gpm_is_python_library(gpm_names_text(names, function->module)))
            return frame;
        if (in_library < 0)
            in_library = frame;
    }
    return in_library >= 0 ? in_library : gpm_charge_of(names, innermost).frame;
}

int64_t gpm_owner_frame(struct gpm_blame_causes *causes, int64_t innermost)
{
    struct gpm_array *owners = &causes->owners;
    if ((size_t)innermost >= owners->count)
        gpm_or_fail(gpm_array_add(owners, (size_t)innermost + 1 - owners->count));
    int64_t *owner = gpm_array_at(owners, (size_t)innermost);
    if (!*owner)
        *owner = find_owner(causes->names, innermost) + 1;
    return *owner - 1;
}

/* A main thread that waits for its other threads has a share of work that is not yet done. */
static enum gpm_delay delay_of(int64_t activity)
{
    switch (activity) {
    case GPM_DOING_IO:
        return GPM_DELAY_IO;
    case GPM_AWAITING_DEVICE:
        return GPM_DELAY_GPU_WORK;
    case GPM_IDLE:
        return GPM_DELAY_IDLE;
    case GPM_PROFILING:
        return GPM_DELAY_TOOL;
    default:
        return GPM_DELAY_WORK;
    }
}

int32_t gpm_cause_of_sample(struct gpm_blame_causes *causes, int64_t node, int64_t frame,
                            int64_t activity, int64_t time_ns)
{
    const struct gpm_name_tables *names = causes->names;
    const struct gpm_nodes_row *open = node < 0 ? NULL : gpm_names_node(names, node);
    if (frame < 0 || activity == GPM_COMMUNICATING ||
        (open && open->kind == GPM_MPI && open->role != GPM_ROLE_IO))
        return GPM_UNKNOWN;
    const int64_t owner = gpm_owner_frame(causes, frame);
    const int32_t number =
        gpm_cause_number(causes, delay_of(activity), node, gpm_names_frame(names, owner)->function);
    struct gpm_blame_cause *cause = gpm_array_at(&causes->causes, (size_t)number);
    if (cause->frame < 0 || time_ns > cause->frame_ns) {
        cause->frame = owner;
        cause->frame_ns = time_ns;
    }
    return number;
}
