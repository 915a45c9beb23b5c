#include "collectors/sampler/python/program_line.h"

#include "collectors/sampler/python/frame_walk.h"
#include "collectors/sampler/python/function_table.h"
#include "src/journal/python_sites.h"

#include <string.h>

/* The length of the path of the file's installed package, with its last slash; 0 for none. */
static size_t package_length(const char *file)
{
    static const char folder[] = "-packages/";
    const char *at = strstr(file, "/site-packages/");
    at = at ? at : strstr(file, "/dist-packages/");
    if (!at)
        return 0;
    at = strstr(at, folder) + strlen(folder);
    return (size_t)(strchrnul(at, '/') - file) + 1;
}

static bool is_standard_library(const char *file)
{
    return strstr(file, "/lib/python3.") || strstr(file, "/lib64/python3.") ||
           strncmp(file, "<frozen ", strlen("<frozen ")) == 0;
}

/* A program may be an installed package itself. Its line is then taken to be the first that calls
 * into the innermost package. */
static uint64_t find_line(struct gpm_memory *memory, uintptr_t state)
{
    struct gpm_python_walk walk = gpm_python_walk_begin(gpm_python(), memory, state);
    struct gpm_python_frame frame;
    const char *innermost = NULL;
    uint64_t first = 0, in_other_package = 0;
    for (enum gpm_python_step step;
         (step = gpm_python_walk_next(&walk, &frame)) != GPM_PYTHON_END;) {
        if (step != GPM_PYTHON_FRAME)
            continue;
        const char *file = gpm_python_function_file(frame.position.function);
        const uint64_t line = gpm_python_line_key(frame.position.function, frame.position.line);
        const size_t package = package_length(file);
        if (!package && !is_standard_library(file)) {
            /* Unless that is only the script that starts an installed program. */
            return in_other_package && strstr(file, "/bin/") ? in_other_package : line;
        }
        first = first ? first : line;
        if (package && !innermost)
            innermost = file;
        else if (package && !in_other_package && strncmp(file, innermost, package) != 0)
            in_other_package = line;
    }
    return in_other_package ? in_other_package : first;
}

/* The thread's own frames stand still, as in callers.c. */
static uint64_t own_line(void)
{
    const struct gpm_python *python = gpm_python();
    const uintptr_t state = python->is_initialized() ? (uintptr_t)python->this_thread_state() : 0;
    return state ? find_line(NULL, state) : 0;
}

/* The other thread may wake at any moment, so its frames are read from copies. */
static uint64_t line_of(pthread_t thread)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static _Alignas(uintptr_t) unsigned char copies[GPM_MEMORY_PAGES][GPM_MEMORY_PAGE_BYTES];
    static uintptr_t hint;
    struct gpm_memory memory = {.copies = copies};
    pthread_mutex_lock(&lock);
    const uintptr_t state = gpm_python_thread_state(gpm_python(), &memory, thread, &hint);
    const uint64_t line = state ? find_line(&memory, state) : 0;
    pthread_mutex_unlock(&lock);
    return line;
}

void gpm_python_offer_program_lines(void)
{
    static const struct gpm_python_program program = {own_line, line_of,
                                                      gpm_python_function_record};
    gpm_python_sites_set_program(&program);
}
