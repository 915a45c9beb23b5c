#include "writers/summary/text_format.h"

#include "src/base/compiler.h"
#include "src/base/sanitize_text.h"
#include "writers/samples/frames.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* What gpm_format_name leaves free for "..." and for padding to the greatest width. */
enum { RESERVED_BYTES = 130 };

static struct gpm_short_text format_with_unit(int64_t value, double step, const char *const *units)
{
    struct gpm_short_text result = {"unknown"};
    double amount = (double)value;
    int unit = 0;
    for (; amount >= step - 0.5 && units[unit + 1]; unit++)
        amount /= step;
    int decimals = !unit || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    if (value >= 0)
        snprintf(result.text, sizeof result.text, "%.*f %s", decimals, amount, units[unit]);
    return result;
}

struct gpm_short_text gpm_format_time(int64_t ns)
{
    return format_with_unit(ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct gpm_short_text gpm_format_margin(double share)
{
    struct gpm_short_text result = {"+-?"};
    if (share < 0.099)
        snprintf(result.text, sizeof result.text, "+-%.1f%%", fmax(ceil(1000 * share), 1) / 10);
    else if (isfinite(share))
        snprintf(result.text, sizeof result.text, "+-%.0f%%", ceil(100 * share));
    return result;
}

struct gpm_short_text gpm_format_bytes(int64_t bytes)
{
    return format_with_unit(bytes, 1024,
                            (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL});
}

struct gpm_short_text gpm_format_share(double share)
{
    struct gpm_short_text result = {""};
    if (share > 0 && share < 0.005)
        return (struct gpm_short_text){"<1%"};
    if (share >= 0.995 && share < 1)
        return (struct gpm_short_text){">99%"};
    if (share >= 0 && share <= 1)
        snprintf(result.text, sizeof result.text, "%.0f%%", 100 * share);
    return result;
}

/* The bytes of `text` that fit in *width columns; *width is left with the columns to spare. */
static size_t fitting_bytes(const char *text, int *width)
{
    size_t at = 0;
    while (text[at]) {
        wchar_t character;
        int bytes = mbtowc(&character, text + at, MB_CUR_MAX);
        int columns = bytes > 0 && wcwidth(character) >= 0 ? wcwidth(character) : 1;
        if (columns > *width)
            break;
        *width -= columns;
        at += bytes > 0 ? (size_t)bytes : 1;
    }
    return at;
}

static const char *skip_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Kokkos names an unlabelled kernel by its type. Under nvcc, that of every lambda starts with a
 * wrapper and the enclosing function's signature; the function's name comes next. */
static const char *skip_lambda_preamble(const char *name)
{
    if (!skip_prefix(name, "__nv_hdl_wrapper_t<") && !skip_prefix(name, "__nv_dl_wrapper_t<"))
        return name;
    for (const char *at = name, *rest; *at; at++)
        if ((rest = skip_prefix(at, "), ")) || (rest = skip_prefix(at, ") const, ")))
            return rest;
    return name;
}

/* After the preamble come the function, and the lambda's number in it: "relax, 2>". False if not.
 */
static bool name_lambda(const char *rest, char *text, size_t size)
{
    int depth = 0;
    for (const char *at = rest; *at && depth >= 0; at++) {
        const int digits = skip_prefix(at, ", ") ? (int)strspn(at + 2, "0123456789") : 0;
        if (!depth && digits && at[2 + digits] == '>') {
            rest += *rest == '&';
            snprintf(text, size, "lambda %.*s in %.*s", digits, at + 2, (int)(at - rest), rest);
            return true;
        }
        depth += (*at == '<') - (*at == '>');
    }
    return false;
}

struct gpm_short_text gpm_format_name(const char *whole, int width)
{
    struct gpm_short_text result;
    const size_t size = sizeof result.text - RESERVED_BYTES;
    const char *name = skip_lambda_preamble(whole);
    if (name == whole || !name_lambda(name, result.text, size))
        snprintf(result.text, size, "%s%s", name == whole ? "" : "...", name);
    const bool is_truncated = strlen(result.text) == size - 1;
    gpm_sanitize_text(result.text);
    if (result.text[fitting_bytes(result.text, &(int){width})] || is_truncated)
        memcpy(result.text + fitting_bytes(result.text, &(int){width - 3}), "...", sizeof "...");
    return result;
}

struct gpm_short_text gpm_format_padded_name(const char *name, int width)
{
    struct gpm_short_text result = gpm_format_name(name, width);
    size_t length = fitting_bytes(result.text, &width);
    snprintf(result.text + length, sizeof result.text - length, "%*s", width, "");
    return result;
}

struct gpm_short_text gpm_format_string(const struct gpm_name_tables *names, int64_t index,
                                        int width)
{
    return gpm_format_name(gpm_names_text(names, index), width);
}

/* Whether these brackets are part of the name: operator<<, operator() or (anonymous namespace). */
static size_t length_of_bracketed_name(const char *at)
{
    if (skip_prefix(at, "(anonymous namespace)"))
        return strlen("(anonymous namespace)");
    const char *symbol = skip_prefix(at, "operator");
    if (!symbol)
        return 0;
    return (size_t)(symbol - at) + (skip_prefix(symbol, "()") ? 2 : strspn(symbol, "<>=-"));
}

struct gpm_short_text gpm_format_function(const char *name, int width)
{
    char plain[1024];
    size_t length = 0;
    int depth = 0;
    if (!strchr(name + 1, '(')) /* it is not C++; Python has <module> and <lambda> */
        return gpm_format_name(name, width);
    for (const char *at = name; *at && length < sizeof plain - 1;) {
        size_t kept = length_of_bracketed_name(at);
        if (!kept && (*at == '<' || *at == '(')) {
            depth++;
        } else if (!kept && (*at == '>' || *at == ')')) {
            depth--;
        } else if (!kept && !depth && *at == ' ') {
            /* A space comes after the return type, and before a qualifier or a clone's name. */
            if (at[-1] == ')' || at[1] == '[')
                at += strcspn(at + 1, ":");
            else if (length < strlen("operator") ||
                     !skip_prefix(at - strlen("operator"), "operator"))
                length = 0;
            else
                plain[length++] = ' ';
        } else if (!depth) {
            size_t count = GPM_MIN(GPM_MAX(kept, 1U), sizeof plain - 1 - length);
            memcpy(plain + length, at, count);
            length += count;
        }
        at += GPM_MAX(kept, 1U);
    }
    plain[length] = '\0';
    const char *start = plain, *scope;
    while (strlen(start) > (size_t)width && (scope = strstr(start, "::")) &&
           !skip_prefix(scope, "::operator"))
        start = scope + 2;
    return gpm_format_name(start, width);
}

struct gpm_short_text gpm_format_function_row(const struct gpm_name_tables *names, int64_t index)
{
    return gpm_format_function(gpm_names_text(names, gpm_names_function(names, index)->name),
                               GPM_NAME_WIDTH);
}

struct gpm_short_text gpm_format_function_label(const struct gpm_name_tables *names, int64_t index,
                                                int width)
{
    const struct gpm_functions_row *function = gpm_names_function(names, index);
    const char *name = gpm_names_text(names, function->name);
    if (function->kind != GPM_PYTHON || *name != '<')
        return gpm_format_function(name, width);
    const char *path = gpm_names_text(names, function->module), *file = basename(path);
    if (strcmp(file, "__init__.py") == 0 && file > path) /* with its package */
        for (file--; file > path && file[-1] != '/'; file--)
            continue;
    char label[PATH_MAX];
    snprintf(label, sizeof label, "%s %s", name, file);
    return gpm_format_name(label, width);
}

struct gpm_short_text gpm_format_site(const struct gpm_name_tables *names, int64_t index)
{
    struct gpm_short_text result = {""};
    if (index < 0)
        return result;
    const struct gpm_sites_row *site = gpm_names_site(names, index);
    const char *function = gpm_names_text(names, site->function);
    const char *path = gpm_names_text(names, site->line < 0 ? site->module : site->file);
    struct gpm_short_text file = gpm_format_name(basename(path), GPM_NAME_WIDTH);
    int length = 0;
    if (*function)
        length = snprintf(result.text, sizeof result.text, " in %.200s",
                          gpm_format_function(function, GPM_NAME_WIDTH).text);
    if (site->line >= 0 || !*function)
        snprintf(result.text + length, sizeof result.text - (size_t)length,
                 site->line < 0 ? " at %.200s+0x%" PRIx64 : " at %.200s:%" PRId64, file.text,
                 site->line < 0 ? site->offset : site->line);
    return result;
}
