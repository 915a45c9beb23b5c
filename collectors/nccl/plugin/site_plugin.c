#include "collectors/nccl/plugin/site_plugin.h"

#include "collectors/nccl/abi.h"
#include "src/config/environment.h"

#include <dlfcn.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { OPEN_FLAGS = RTLD_NOW | RTLD_LOCAL };

static struct gpm_site_plugin site;
static bool is_decided;

/* The first line that sets the variable counts. */
static bool read_configuration(const char *path, char name[GPM_NCCL_MAX_NAME_BYTES])
{
    static const char key[] = GPM_NCCL_VARIABLE "=";
    FILE *file = fopen(path, "re");
    char *line = NULL;
    bool is_set = false;
    for (size_t size = 0; file && !is_set && getline(&line, &size, file) >= 0;)
        is_set = strncmp(line, key, strlen(key)) == 0;
    if (is_set)
        snprintf(name, GPM_NCCL_MAX_NAME_BYTES, "%.*s", (int)strcspn(line + strlen(key), "\n"),
                 line + strlen(key));
    free(line);
    if (file)
        fclose(file);
    return is_set;
}

/* NCCL's configuration files yield to the environment, and so to the variable that names us. */
static void read_name(char name[GPM_NCCL_MAX_NAME_BYTES])
{
    const char *displaced = gpm_getenv_nonempty(GPM_NCCL_CHAINED_VARIABLE);
    snprintf(name, GPM_NCCL_MAX_NAME_BYTES, "%s", gpm_or_default(displaced, ""));
    if (displaced)
        return;
    char in_home[PATH_MAX] = "";
    const char *chosen = gpm_getenv_nonempty("NCCL_CONF_FILE");
    const struct passwd *user = chosen ? NULL : getpwuid(getuid());
    if (user)
        snprintf(in_home, sizeof in_home, "%s/.nccl.conf", user->pw_dir);
    if (!read_configuration(gpm_or_default(chosen, in_home), name))
        read_configuration("/etc/nccl.conf", name);
}

/* dlopen searches the run path of its caller, which would have been libnccl, or else the program
 * that NCCL is linked into. */
static void *open_on_run_path_of_nccl(const char *file, int flags)
{
    void *nccl = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD), *library = NULL;
    if (!nccl)
        nccl = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size, *folders = NULL;
    if (dlinfo(nccl, RTLD_DI_SERINFOSIZE, &size) == 0 && (folders = malloc(size.dls_size))) {
        *folders = size;
        if (dlinfo(nccl, RTLD_DI_SERINFO, folders) != 0)
            folders->dls_cnt = 0;
        const Dl_serpath *folder = folders->dls_serpath;
        for (unsigned i = 0; !library && i < folders->dls_cnt; i++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/%s", folder[i].dls_name, file);
            library = dlopen(path, flags);
        }
    }
    free(folders);
    dlclose(nccl);
    return library;
}

static void *open_file(const char *file, int flags)
{
    if (strncasecmp(file, "STATIC_PLUGIN", strlen(file)) == 0)
        return dlopen(NULL, flags);
    void *library = dlopen(file, flags);
    return library || strchr(file, '/') ? library : open_on_run_path_of_nccl(file, flags);
}

/* A name is a file, or else a suffix, as in libnccl-profiler-SUFFIX.so. */
static void *open_plugin(const char *prefix, const char *name, int flags)
{
    void *library = *name ? open_file(name, flags) : NULL;
    if (library || strchr(name, '/'))
        return library;
    char file[2 * GPM_NCCL_MAX_NAME_BYTES];
    snprintf(file, sizeof file, "%s%s%s.so", prefix, *name ? "-" : "", name);
    return open_file(file, flags);
}

/* Of the listed network plug-ins, NCCL keeps the one that it uses loaded. */
static void *open_network_plugin(void)
{
    const char *list = gpm_getenv_or_empty("NCCL_NET_PLUGIN");
    for (size_t length;; list += length + 1) {
        char name[GPM_NCCL_MAX_NAME_BYTES];
        length = strcspn(list, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        void *library = open_plugin("libnccl-net", name, OPEN_FLAGS | RTLD_NOLOAD);
        if (library || !list[length])
            return library;
    }
}

struct gpm_site_plugin gpm_site_plugin(int newest_version)
{
    if (is_decided)
        return site;
    is_decided = true;
    char name[GPM_NCCL_MAX_NAME_BYTES];
    read_name(name);
    site.is_forbidden = strcasecmp(name, "none") == 0;
    if (!site.is_forbidden)
        site.library = open_plugin("libnccl-profiler", name, OPEN_FLAGS);
    if (!site.is_forbidden && !site.library && newest_version >= 5)
        site.library = open_network_plugin();
    return site;
}

/* NCCL unloads us with its last communicator. */
__attribute__((destructor)) static void close_site_plugin(void)
{
    if (site.library)
        dlclose(site.library);
}
