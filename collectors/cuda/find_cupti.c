#include "collectors/cuda/find_cupti.h"

#include "src/base/compiler.h"
#include "src/base/path.h"
#include "src/runtime/modules.h"
#include "src/runtime/plugin_loader.h"
#include "src/runtime/process_info.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Below site-packages: nvidia/cu13/lib, or nvidia/cuda_cupti/lib for CUDA 12. */
#define IN_WHEEL "nvidia/cu*/lib"

static const char *const majors[] = {"13", "12"};
static char folder[32];

const char *gpm_cuda_plugin(const char *file)
{
    static char name[64];
    snprintf(name, sizeof name, "%s%s", folder, file);
    return name;
}

/* False if this install has no plug-ins for that release. */
static bool choose_folder(const char *major)
{
    bool is_own = strcmp(major, GPM_CUDA_MAJOR) == 0;
    char path[PATH_MAX];
    snprintf(folder, sizeof folder, is_own ? "gprof_mpi/" : "gprof_mpi/cuda-%s/", major);
    return is_own || (gpm_path_beside(gpm_process.library, folder, path) && !access(path, F_OK));
}

/* Loads `soname` from ROOT/PATTERN, where ROOT is the first `length` bytes of `root`. The plug-in's
 * dependency on that soname then binds to it. */
static bool load_from(const char *root, size_t length, const char *pattern, const char *soname)
{
    char path[PATH_MAX];
    glob_t found = {0};
    bool is_loaded =
        snprintf(path, PATH_MAX, "%.*s/%s/%s", (int)length, root, pattern, soname) < PATH_MAX &&
        glob(path, 0, NULL, &found) == 0 && dlopen(found.gl_pathv[0], RTLD_NOW | RTLD_LOCAL);
    globfree(&found);
    return is_loaded;
}

static bool load_beside(const char *file, const char *pattern, const char *soname)
{
    const char *slash = strrchr(file, '/');
    return slash && load_from(file, (size_t)(slash - file), pattern, soname);
}

/* The length of the folder of Python packages that the path lies in; 0 if it is in none. */
static size_t packages_folder(const char *path)
{
    const char *end = strstr(path, "-packages/"); /* site-packages or dist-packages */
    if (end)
        return (size_t)(end - path) + strlen("-packages");
    end = strstr(path, "/nvidia/"); /* of pip install --target */
    return end ? (size_t)(end - path) : 0;
}

/* Looks among the program's packages, and then among those that were installed with this one. */
static bool load_from_wheel(const struct gpm_array *modules, const char *soname)
{
    const char *tried = "";
    for (size_t i = 0; i < modules->count; i++) {
        const char *path = ((struct gpm_module *)gpm_array_at(modules, i))->path;
        size_t length = packages_folder(path);
        if (!length || strncmp(path, tried, length + 1) == 0)
            continue;
        if (load_from(path, length, IN_WHEEL, soname))
            return true;
        tried = path;
    }
    return load_beside(gpm_process.library, "../../lib/python3*/*-packages/" IN_WHEEL, soname) ||
           load_beside(gpm_process.library, "../../" IN_WHEEL, soname);
}

static bool load_from_toolkit(const struct gpm_module *runtime, const char *soname)
{
    if (runtime && (load_beside(runtime->path, ".", soname) ||
                    load_beside(runtime->path, "../extras/CUPTI/lib64", soname)))
        return true;
    const char *homes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; i < GPM_COUNT(homes); i++)
        if (homes[i] && *homes[i] &&
            (load_from(homes[i], strlen(homes[i]), "lib64", soname) ||
             load_from(homes[i], strlen(homes[i]), "extras/CUPTI/lib64", soname)))
            return true;
    return false;
}

/* The module whose soname is STEM.so.MAJOR, or NULL. */
static const struct gpm_module *find(const struct gpm_array *modules, const char *stem,
                                     const char *major)
{
    char soname[32];
    snprintf(soname, sizeof soname, "%s.so.%s", stem, major);
    for (size_t i = 0; i < modules->count; i++) {
        const struct gpm_module *module = gpm_array_at(modules, i);
        if (strcmp(module->soname, soname) == 0)
            return module;
    }
    return NULL;
}

static void *load_release(const struct gpm_array *modules, const char *major, const char *entry,
                          const char **problem)
{
    char soname[32];
    snprintf(soname, sizeof soname, "libcupti.so.%s", major);
    bool has_cupti = find(modules, "libcupti", major) || load_from_wheel(modules, soname);
    void *function = gpm_plugin_load(gpm_cuda_plugin("cupti.so"), "CUDA", entry, problem);
    if (function || has_cupti || strncmp(*problem, soname, strlen(soname)) != 0)
        return function;
    if (load_from_toolkit(find(modules, "libcudart", major), soname))
        return gpm_plugin_load(gpm_cuda_plugin("cupti.so"), "CUDA", entry, problem);
    *problem = "there is no libcupti; set CUDA_HOME, or pip install nvidia-cuda-cupti "
               "(for CUDA 12: nvidia-cuda-cupti-cu12)";
    return NULL;
}

static const char *major_of_program(const struct gpm_array *modules)
{
    static const char *const stems[] = {"libcupti", "libcudart"};
    for (size_t stem = 0; stem < GPM_COUNT(stems); stem++)
        for (size_t i = 0; i < GPM_COUNT(majors); i++)
            if (find(modules, stems[stem], majors[i]))
                return majors[i];
    return "";
}

void *gpm_cupti_plugin_load(const char *entry, const char **problem)
{
    if (!*GPM_CUDA_MAJOR)
        return gpm_plugin_load("gprof_mpi/cupti.so", "CUDA", entry, problem);
    struct gpm_array modules = gpm_modules();
    const char *order[] = {major_of_program(&modules), GPM_CUDA_MAJOR, majors[0], majors[1]};
    void *function = NULL;
    for (size_t i = 0; i < GPM_COUNT(order) && !function; i++)
        if (choose_folder(order[i]))
            function = load_release(&modules, order[i], entry, problem);
    gpm_array_clear(&modules);
    return function;
}
