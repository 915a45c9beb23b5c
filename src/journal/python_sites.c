#include "src/journal/python_sites.h"

#include "src/base/compiler.h"

/* Python never unloads an extension. */
static struct {
    uintptr_t start, end;
} bindings[8];
static size_t count;
static const struct gpm_python_reader *python;
static const struct gpm_python_program *program;

bool gpm_is_in_python_binding(uintptr_t return_address)
{
    for (size_t i = GPM_LOAD(count); i--;)
        if (return_address >= bindings[i].start && return_address < bindings[i].end)
            return true;
    return false;
}

void gpm_python_sites_add_binding(uintptr_t start, uintptr_t end,
                                  const struct gpm_python_reader *reader)
{
    if (count == GPM_COUNT(bindings) || gpm_is_in_python_binding(start))
        return;
    GPM_STORE(python, reader);
    bindings[count].start = start;
    bindings[count].end = end;
    GPM_STORE(count, count + 1);
}

uint64_t gpm_python_calling_line(void)
{
    return GPM_LOAD(python)->calling_line();
}

struct gpm_site gpm_python_site(uint64_t key)
{
    const uint32_t function = (uint32_t)((key & ~GPM_PYTHON_LINE) >> 32);
    return (struct gpm_site){.module = GPM_LOAD(program)->function_record(function),
                             .offset = (uint32_t)key};
}

void gpm_python_sites_set_program(const struct gpm_python_program *program_)
{
    GPM_STORE(program, program_);
}

const struct gpm_python_program *gpm_python_program(void)
{
    return GPM_LOAD(program);
}
