#include "collectors/nvtx/payload/aggregate.h"

#include "collectors/nvtx/thread_state.h"
#include "src/base/errno_guard.h"
#include "src/format/limits.h"
#include "src/journal/labels.h"
#include "src/journal/table_rows.h"
#include "src/record/timeline.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t field_count, value_count;

static bool reserve_row(size_t *count)
{
    return GPM_LOAD(*count) < GPM_MAX_ROWS_PER_TABLE && GPM_ADD(*count, 1);
}

/* Hashes can collide: each of the lookups here then tries the next key. */
static struct gpm_nvtx_field *find_field(struct gpm_map *fields, gpm_ref node, const char *name)
{
    struct gpm_nvtx_field *field;
    uint64_t key = gpm_hash(name, strlen(name));
    for (; (field = gpm_map_find(fields, node, key)); key++)
        if (strcmp(gpm_text_at(field->name), name) == 0)
            return field;
    gpm_ref text = reserve_row(&field_count) ? gpm_text(name) : 0;
    field = text ? gpm_map_put(fields, node, key) : NULL;
    if (field)
        field->name = text;
    return field;
}

static struct gpm_payload_numbers_row *add_number(struct gpm_nvtx_field *field, gpm_ref node,
                                                  double number)
{
    int64_t bits = gpm_real_bits(number);
    if (!field->numbers)
        field->numbers = gpm_row_new(GPM_TABLE_payload_numbers,
                                     &GPM_ROW(payload_numbers, .node = node, .field = field->name,
                                              .min = bits, .max = bits));
    if (field->numbers)
        gpm_nvtx_add_number(field->numbers, number);
    return field->numbers;
}

static struct gpm_payload_texts_row *new_value(const struct gpm_nvtx_field *field, gpm_ref node,
                                               gpm_ref value)
{
    struct gpm_payload_texts_row row =
        GPM_ROW(payload_texts, .node = node, .field = field->name, .value = value);
    return value ? gpm_row_new(GPM_TABLE_payload_texts, &row) : NULL;
}

static struct gpm_payload_texts_row *
find_value(struct gpm_map *values, struct gpm_nvtx_field *field, gpm_ref node, const char *text)
{
    struct gpm_payload_texts_row **entry;
    uint64_t field_key = (uint64_t)node << 32 | field->name, key = gpm_hash(text, strlen(text));
    for (; (entry = gpm_map_find(values, field_key, key)); key++)
        if (strcmp(gpm_text_at((gpm_ref)(*entry)->value), text) == 0)
            return *entry;
    if (field->text_values < GPM_NVTX_MAX_TEXT_VALUES && reserve_row(&value_count)) {
        struct gpm_payload_texts_row *row = new_value(field, node, gpm_label(text));
        field->text_values++;
        if (row && (entry = gpm_map_put(values, field_key, key)))
            *entry = row;
        return row;
    }
    if (!field->overflow)
        field->overflow = new_value(field, node, gpm_text(GPM_OVERFLOW_LABEL));
    return field->overflow;
}

static struct gpm_payload_texts_row *add_text(struct gpm_map *values, struct gpm_nvtx_field *field,
                                              gpm_ref node, const char *text)
{
    struct gpm_payload_texts_row *row = find_value(values, field, node, text);
    if (row)
        row->count++;
    return row;
}

/* Uses a decimal point whatever the locale, and 17 digits only where 15 do not round-trip. */
static const char *format_number(double number, char *text, size_t size)
{
    GPM_PRESERVE_ERRNO;
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL), before = uselocale(plain);
    snprintf(text, size, "%.15g", number);
    if (strtod(text, NULL) != number)
        snprintf(text, size, "%.17g", number);
    uselocale(before);
    if (plain)
        freelocale(plain);
    return text;
}

struct gpm_nvtx_field_row gpm_nvtx_add_field(struct gpm_thread *thread, const struct gpm_node *node,
                                             const struct gpm_payload_field *field)
{
    gpm_ref ref = gpm_journal_ref(node);
    struct gpm_nvtx_field *known = find_field(&gpm_nvtx_state(thread)->fields, ref, field->name);
    struct gpm_nvtx_field_row row = {0};
    if (known && field->text)
        row.text = add_text(&gpm_nvtx_state(thread)->values, known, ref, field->text);
    else if (known)
        row.number = add_number(known, ref, field->number);
    if (!row.text && !row.number)
        gpm_status_drop(&gpm_nvtx_status, 1, "too many payload fields");
    char number[32];
    if (gpm_timeline_is_on())
        gpm_timeline_field(thread, node, field->name,
                           field->text ? field->text
                                       : format_number(field->number, number, sizeof number));
    return row;
}
