/* Python's frames, for the sampler's stacks and for call sites. It has a row in /collectors only in
 * a process that has an interpreter. */
#include "src/runtime/collector.h"
#include "collectors/sampler/python/callers.h"
#include "collectors/sampler/python/function_table.h"
#include "collectors/sampler/python/interpreter.h"
#include "collectors/sampler/python/program_line.h"
#include "src/format/limits.h"
#include "src/runtime/lifecycle.h"

static const char name[] = "python";
static struct gpm_status status;

static bool has_interpreter(void)
{
    return gpm_python() || gpm_python_obstacle();
}

static void set_state(void)
{
    gpm_status_set(&status, gpm_python() ? GPM_ACTIVE : GPM_UNAVAILABLE, gpm_python_obstacle());
}

static void module_mapped(const struct gpm_module *module)
{
    if (gpm_python_learn_module(module) && gpm_is_started() &&
        (status.row || gpm_status_open(&status, name, 0)))
        set_state();
    if (gpm_python())
        gpm_python_offer_program_lines();
    gpm_python_learn_binding(module);
}

static void report_overflow(void)
{
    if (gpm_status_get(&status) == GPM_ACTIVE && gpm_python_functions_have_overflowed())
        gpm_status_drop(&status, 1,
                        "too many Python functions; the rest are under " GPM_OVERFLOW_LABEL);
}

const struct gpm_collector gpm_python_collector = {
    .name = name,
    .status = &status,
    .module_mapped = module_mapped,
    .is_wanted = has_interpreter,
    .start = set_state,
    .tick = report_overflow,
    .end = report_overflow,
};
