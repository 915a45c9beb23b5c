/* Call sites that are lines of Python. A call that returns into a binding, such as mpi4py, is told
 * apart by its Python line, whose key takes the place of the return address in the call tree and in
 * gpm_site. The collector that reads Python's frames provides the lines. Any thread may call these.
 */
#ifndef GPM_JOURNAL_PYTHON_SITES_H
#define GPM_JOURNAL_PYTHON_SITES_H

#include "src/format/journal_layout.h"

#include <pthread.h>
#include <stdbool.h>

/* No address has this bit. */
#define GPM_PYTHON_LINE (UINT64_C(1) << 61)

/* `function` is the reader's number for it, below 2^29. */
static inline uint64_t gpm_python_line_key(uint32_t function, uint32_t line)
{
    return GPM_PYTHON_LINE | (uint64_t)function << 32 | line;
}

struct gpm_python_reader {
    /* The key of the calling thread's innermost line outside the bindings; 0 if it has none. */
    uint64_t (*calling_line)(void);
};

/* One call at a time. */
void gpm_python_sites_add_binding(uintptr_t start, uintptr_t end,
                                  const struct gpm_python_reader *reader);

bool gpm_is_in_python_binding(uintptr_t return_address);
/* These are for a call that returns into a binding. */
uint64_t gpm_python_calling_line(void);
struct gpm_site gpm_python_site(uint64_t key);

/* The key of a thread's innermost line that is the program's own; 0 if it has no Python frame. */
struct gpm_python_program {
    uint64_t (*own_line)(void);
    uint64_t (*line_of)(pthread_t thread);
    gpm_ref (*function_record)(uint32_t function);
};

void gpm_python_sites_set_program(const struct gpm_python_program *program);
/* NULL unless the process has an interpreter whose frames can be read. */
const struct gpm_python_program *gpm_python_program(void);

#endif
