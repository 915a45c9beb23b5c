#include "collectors/nvtx/followed_ranges.h"

#include "src/record/call_tree.h"
#include "src/record/library_ranges.h"

static bool is_integer(const struct gpm_payload_member *member)
{
    const enum gpm_payload_form form = member->type->form;
    return (form == GPM_FORM_SIGNED || form == GPM_FORM_UNSIGNED || form == GPM_FORM_ENUM) &&
           member->shape == GPM_SHAPE_SINGLE && !member->is_pointer && member->name &&
           (member->type->size == sizeof(int32_t) || member->type->size == sizeof(int64_t));
}

/* The decoder would turn an id of 64 bits into text. */
static void read_fields(struct gpm_thread *thread, const struct gpm_nvtx_domain *domain,
                        const struct gpm_nvtx_event *event, struct gpm_library_range *range)
{
    range->field_count = 0;
    if (!event || event->payload_type != GPM_NVTX_EXTENDED || event->payload_count < 1 ||
        !event->payloads || !event->payloads->bytes)
        return;
    const struct gpm_nvtx_payload *payload = event->payloads;
    const struct gpm_payload_type *type = gpm_nvtx_type(thread, domain, payload->schema);
    if (!type || type->form != GPM_FORM_STRUCT)
        return;
    for (size_t i = 0, end = 0; i < GPM_MIN(type->count, (size_t)GPM_MAX_RANGE_FIELDS); i++) {
        const struct gpm_payload_member *member = &type->members[i];
        if (!is_integer(member))
            return;
        const size_t size = member->type->size;
        const size_t offset = member->offset ? member->offset : (end + size - 1) & ~(size - 1);
        if (offset > payload->size || size > payload->size - offset)
            return;
        int32_t narrow;
        int64_t wide;
        if (size == sizeof narrow) {
            memcpy(&narrow, (const char *)payload->bytes + offset, sizeof narrow);
            wide = narrow;
        } else {
            memcpy(&wide, (const char *)payload->bytes + offset, sizeof wide);
        }
        range->fields[range->field_count++] = (struct gpm_range_field){member->name, wide};
        end = offset + size;
    }
}

static const char *without_domain(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

const struct gpm_node *gpm_nvtx_push_followed(struct gpm_thread *thread,
                                              const struct gpm_nvtx_domain *domain, uint32_t tag,
                                              const char *name, const struct gpm_nvtx_event *event)
{
    struct gpm_library_range range;
    range.name = without_domain(name);
    range.node = gpm_push(thread, tag | gpm_range_follower->classify(range.name), name);
    read_fields(thread, domain, event, &range);
    gpm_range_follower->begin(thread, &range);
    return range.node;
}

uint32_t gpm_nvtx_end_followed(struct gpm_thread *thread, const struct gpm_nvtx_domain *domain,
                               uint32_t tag, const struct gpm_nvtx_event *event)
{
    const uint32_t kind_and_domain = ~(uint32_t)GPM_TAG_CLASS | GPM_TAG_KIND;
    struct gpm_node *node = thread->top;
    while (node != thread->root && !((node->tag & kind_and_domain) == tag && node->opened))
        node = gpm_journal_at(node->parent);
    struct gpm_library_range range;
    range.node = node == thread->root || thread->lost_pushes ? NULL : node;
    range.name = range.node ? without_domain(gpm_text_at(node->name)) : "";
    read_fields(thread, domain, event, &range);
    gpm_range_follower->end(thread, &range);
    return range.node ? node->tag : tag;
}
