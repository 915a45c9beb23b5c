#include "collectors/nvtx/payload/integers.h"

#include "collectors/nvtx/payload/aggregate.h"
#include "collectors/nvtx/thread_state.h"
#include "src/base/float_env.h"
#include "src/format/limits.h"
#include "src/journal/journal.h"

#include <string.h>

/* Up to here, doubles add integers exactly, and so raise no floating-point flag. */
#define EXACT_LIMIT (INT64_C(1) << 52)

static bool is_integer(const struct gpm_payload_member *member)
{
    const enum gpm_payload_form form = member->type->form;
    return (form == GPM_FORM_SIGNED || form == GPM_FORM_UNSIGNED || form == GPM_FORM_ENUM) &&
           member->shape == GPM_SHAPE_SINGLE && member->name && !member->is_pointer &&
           !member->is_hidden && !member->is_message &&
           (member->type->size == sizeof(int32_t) || member->type->size == sizeof(int64_t));
}

static int64_t read_integer(const struct gpm_payload_type *type, const char *bytes)
{
    int32_t narrow;
    int64_t wide;
    if (type->size == sizeof wide) {
        memcpy(&wide, bytes, sizeof wide);
        return wide;
    }
    memcpy(&narrow, bytes, sizeof narrow);
    return type->form == GPM_FORM_SIGNED ? narrow : (int64_t)(uint32_t)narrow;
}

void gpm_payload_read_integers(const struct gpm_payload_type *type,
                               const struct gpm_nvtx_payload *payload,
                               struct gpm_library_range *range)
{
    range->field_count = 0;
    if (type->form != GPM_FORM_STRUCT || !payload->bytes)
        return;
    for (size_t i = 0, end = 0; i < GPM_MIN(type->count, (size_t)GPM_MAX_RANGE_FIELDS); i++) {
        const struct gpm_payload_member *member = &type->members[i];
        const size_t size = member->type->size;
        const size_t offset = member->offset ? member->offset : (end + size - 1) & ~(size - 1);
        if (!is_integer(member) || offset > payload->size || size > payload->size - offset)
            return;
        range->fields[range->field_count++] = (struct gpm_range_field){
            member->name, read_integer(member->type, (const char *)payload->bytes + offset)};
        end = offset + size;
    }
}

struct destination {
    struct gpm_thread *thread;
    const struct gpm_node *node;
    const char *name;
    struct gpm_nvtx_field_row row;
};

static void add_decoded(void *context, const struct gpm_payload_field *decoded)
{
    struct destination *to = context;
    struct gpm_payload_field field = *decoded;
    field.name = to->name;
    to->row = gpm_nvtx_add_field(to->thread, to->node, &field);
}

/* The decoder decides between a number and a text. Returns the row that it went to. */
GPM_COLD struct gpm_nvtx_field_row decode(struct gpm_thread *thread, const struct gpm_node *node,
                                          const struct gpm_payload_member *member, int64_t value)
{
    GPM_PRESERVE_FLOAT_ENV;
    const int32_t narrow = (int32_t)value;
    struct destination to = {.thread = thread, .node = node, .name = member->name};
    gpm_payload_decode(
        member->type, member->type->size == sizeof narrow ? (const void *)&narrow : &value,
        member->type->size, &(struct gpm_payload_reader){.context = &to, .field = add_decoded});
    return to.row;
}

static void add_integer(struct gpm_thread *thread, const struct gpm_node *node,
                        const struct gpm_payload_member *member, int64_t value)
{
    struct gpm_map *rows = &gpm_nvtx_state(thread)->integer_rows;
    const bool is_amount = member->type->form != GPM_FORM_ENUM && value >= 0 && value < EXACT_LIMIT;
    /* A node may have payloads of several types. Its offset is aligned, so the low bits are free.
     */
    const uint64_t field = (uint64_t)(uintptr_t)member << 32 | gpm_journal_ref(node) | is_amount;
    const uint64_t key = is_amount ? 0 : (uint64_t)value;
    struct gpm_nvtx_field_row *known = gpm_map_find(rows, field, key);
    if (known && known->text) {
        known->text->count++;
    } else if (known && is_amount && known->number->sum < gpm_real_bits((double)EXACT_LIMIT) &&
               known->number->min >= 0) {
        gpm_nvtx_add_number(known->number, (double)value);
    } else {
        const struct gpm_nvtx_field_row row = decode(thread, node, member, value);
        if (!known && (row.text || row.number) && rows->count < GPM_MAX_ROWS_PER_TABLE &&
            (known = gpm_map_put(rows, field, key)))
            *known = row;
    }
}

bool gpm_payload_add_integers(struct gpm_thread *thread, const struct gpm_payload_type *type,
                              const struct gpm_library_range *range)
{
    if (!range->field_count || range->field_count != type->count)
        return false;
    for (size_t i = 0; i < range->field_count; i++)
        add_integer(thread, range->node, &type->members[i], range->fields[i].value);
    return true;
}
