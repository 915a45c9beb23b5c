/* Formats numbers and names for the summary. Results are returned by value, so that several fit
 * in one call of printf: gpm_format_time(ns).text. For the main thread only. Text that is too
 * long is cut.
 *
 * The Python package formats units and lambda names alike; test_c_and_python_agree.py checks
 * that. */
#ifndef GPM_WRITERS_SUMMARY_TEXT_FORMAT_H
#define GPM_WRITERS_SUMMARY_TEXT_FORMAT_H

#include "writers/name_tables.h"

enum { GPM_NAME_WIDTH = 40 };

struct gpm_short_text {
    char text[512];
};

/* Three significant digits and a unit; "unknown" below 0. */
struct gpm_short_text gpm_format_time(int64_t ns);
/* Half of an estimate's interval as a share of it, rounded up: "+-1.2%", or "+-?" for NaN. */
struct gpm_short_text gpm_format_margin(double share);
struct gpm_short_text gpm_format_bytes(int64_t bytes);
/* A fraction as a percentage. Empty below 0 and above 1, as where threads add up. */
struct gpm_short_text gpm_format_share(double share);

/* The application's text made printable, and cut to at most `width` columns (up to 120). */
struct gpm_short_text gpm_format_name(const char *whole, int width);
/* The same, padded with spaces to exactly that width. */
struct gpm_short_text gpm_format_padded_name(const char *name, int width);
/* gpm_format_name of a row of /strings. */
struct gpm_short_text gpm_format_string(const struct gpm_name_tables *names, int64_t index,
                                        int width);

/* gpm_format_name of a function, without return type, template arguments and parameters,
 * and without as many of its namespaces as do not fit. */
struct gpm_short_text gpm_format_function(const char *name, int width);
/* The same for a row of /functions. */
struct gpm_short_text gpm_format_function_row(const struct gpm_name_tables *names, int64_t index);
/* For where no file is shown beside it: Python's <module> and <lambda> get theirs. */
struct gpm_short_text gpm_format_function_label(const struct gpm_name_tables *names, int64_t index,
                                                int width);
/* " in function at file:line" as far as that is known, or else " at module+offset". Empty for the
 * site -1. */
struct gpm_short_text gpm_format_site(const struct gpm_name_tables *names, int64_t index);

#endif
