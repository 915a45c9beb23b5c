#include "collectors/nvtx/followed_ranges.h"

#include "collectors/nvtx/payload/integers.h"
#include "src/device/helper_threads.h"
#include "src/record/call_tree.h"

/* Returns the type of the event's one payload, or NULL. */
static const struct gpm_payload_type *read_fields(struct gpm_thread *thread,
                                                  const struct gpm_nvtx_domain *domain,
                                                  const struct gpm_nvtx_event *event,
                                                  struct gpm_library_range *range)
{
    range->field_count = 0;
    if (!event || event->payload_type != GPM_NVTX_EXTENDED || event->payload_count != 1 ||
        !event->payloads)
        return NULL;
    const struct gpm_payload_type *type = gpm_nvtx_type(thread, domain, event->payloads->schema);
    if (type)
        gpm_payload_read_integers(type, event->payloads, range);
    return type;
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
    gpm_helper_begin_push(thread);
    range.node = gpm_push(thread, tag | gpm_range_follower->classify(&range), name);
    gpm_helper_end_push(thread);
    const struct gpm_payload_type *type = read_fields(thread, domain, event, &range);
    gpm_range_follower->begin(thread, &range);
    const bool has_fields = type && range.node && range.node->opened > GPM_OPEN_UNMEASURED &&
                            !event->category && !gpm_timeline_is_on() &&
                            gpm_payload_add_integers(thread, type, &range);
    return has_fields ? NULL : range.node;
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
    range.name = range.node && event ? without_domain(gpm_text_at(node->name)) : "";
    read_fields(thread, domain, event, &range);
    gpm_range_follower->end(thread, &range);
    return range.node ? node->tag : tag;
}
