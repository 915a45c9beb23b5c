#include "writers/symbols/symbols.h"

#include "src/base/compiler.h"
#include "writers/fatal.h"

#include <stdlib.h>
#include <string.h>

/* From the C++ runtime, whose header is for C++ alone. */
char *demangle(const char *symbol, char *buffer, size_t *size,
               int *status) __asm__("__cxa_demangle");

/* The length of a symbol without its version, and without the suffix that marks a specialised copy
 * or a piece of the function. The body of an OpenMP region keeps its suffix. */
static size_t length_of_plain_symbol(const char *symbol)
{
    static const char *const suffixes[] = {"@",      ".cold",     ".constprop.", ".isra.",
                                           ".llvm.", ".lto_priv", ".localalias", ".part."};
    size_t length = strlen(symbol);
    for (size_t i = 0; i < GPM_COUNT(suffixes); i++) {
        const char *suffix = strstr(symbol, suffixes[i]);
        if (suffix && suffix > symbol)
            length = GPM_MIN(length, (size_t)(suffix - symbol));
    }
    return length;
}

/* gfortran's __solver_MOD_relax becomes solver::relax, as gdb shows it. Its own names are in lower
 * case, so the mark cannot be part of one. */
static void demangle_fortran(char *symbol)
{
    char *mark = strstr(symbol, "_MOD_");
    if (strncmp(symbol, "__", 2) != 0 || !mark || mark <= symbol + 2)
        return;
    const char *procedure = mark + strlen("_MOD_");
    memmove(symbol, symbol + 2, (size_t)(mark - symbol) - 2);
    mark[-2] = mark[-1] = ':';
    memmove(mark, procedure, strlen(procedure) + 1);
}

int64_t gpm_demangle(struct gpm_name_tables *names, const char *whole_symbol)
{
    char *symbol = gpm_or_fail(strndup(whole_symbol, length_of_plain_symbol(whole_symbol)));
    /* Without the check for _Z, a C function named f would become "float". */
    char *name = strncmp(symbol, "_Z", 2) == 0 ? demangle(symbol, NULL, NULL, NULL) : NULL;
    demangle_fortran(symbol);
    int64_t index = gpm_names_intern(names, name ? name : symbol);
    free(name);
    free(symbol);
    return index;
}

void gpm_demangle_kernels(struct gpm_name_tables *names)
{
    for (size_t i = 0; i < names->held[GPM_TABLE_nodes].count; i++) {
        struct gpm_nodes_row *node = gpm_names_node(names, (int64_t)i);
        if (node->kind == GPM_GPU_KERNEL) {
            node->symbol = node->name;
            node->name = gpm_demangle(names, gpm_names_text(names, node->symbol));
        }
    }
}
