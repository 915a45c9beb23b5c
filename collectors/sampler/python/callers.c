#include "collectors/sampler/python/callers.h"

#include "collectors/sampler/python/frame_walk.h"
#include "collectors/sampler/python/function_table.h"
#include "src/journal/python_sites.h"

#include <string.h>

static const char *mpi4py_folder; /* with its last slash */
static size_t mpi4py_folder_length;

static bool is_in_mpi4py(uint32_t function)
{
    const size_t length = GPM_LOAD(mpi4py_folder_length);
    return length && strncmp(gpm_python_function_file(function), mpi4py_folder, length) == 0;
}

/* The thread has usually released the GIL, but its own frames stand still. They are freed under it
 * only if it is a daemon thread and the interpreter is being finalized. */
static uint64_t calling_line(void)
{
    const struct gpm_python *python = gpm_python();
    const uintptr_t state =
        python && python->is_initialized() ? (uintptr_t)python->this_thread_state() : 0;
    if (!state)
        return 0;
    struct gpm_python_walk walk = gpm_python_walk_begin(python, NULL, state);
    struct gpm_python_frame frame;
    for (enum gpm_python_step step; (step = gpm_python_walk_next(&walk, &frame)) != GPM_PYTHON_END;)
        if (step == GPM_PYTHON_FRAME && !is_in_mpi4py(frame.position.function))
            return gpm_python_line_key(frame.position.function, frame.position.line);
    return 0;
}

/* ctypes and cffi call through libffi. */
void gpm_python_learn_binding(const struct gpm_module *module)
{
    static const struct gpm_python_reader reader = {calling_line};
    const char *name = basename(module->path);
    const bool is_mpi4py = strstr(module->path, "/mpi4py/MPI.");
    if (!gpm_python() || (!is_mpi4py && strncmp(name, "libffi", strlen("libffi")) != 0))
        return;
    if (is_mpi4py && !mpi4py_folder && (mpi4py_folder = strdup(module->path)))
        GPM_STORE(mpi4py_folder_length, (size_t)(name - module->path));
    gpm_python_sites_add_binding(module->start, module->end, &reader);
}
