#include "src/merge/dictionary.h"

#include "src/base/scramble.h"
#include "src/format/journal_layout.h"
#include "src/format/limits.h"
#include "src/format/writer_protocol.h"

#include <stdlib.h>
#include <string.h>

/* For each type, a bit for each field that refers to another item. */
static const unsigned reference_fields[GPM_ITEM_TYPE_COUNT] = {[GPM_ITEM_SITE] = 0xd,
                                                               [GPM_ITEM_NODE] = 0xd,
                                                               [GPM_ITEM_METADATA] = 0x3,
                                                               [GPM_ITEM_FASTEST_CALL] = 0x1};

void gpm_dictionary_init(struct gpm_dictionary *dictionary)
{
    *dictionary = (struct gpm_dictionary){.items = GPM_ARRAY_OF(struct gpm_item),
                                          .texts = GPM_ARRAY_OF(char),
                                          .overflow_warning = -1};
}

void gpm_dictionary_free(struct gpm_dictionary *dictionary)
{
    gpm_array_clear(&dictionary->items);
    gpm_array_clear(&dictionary->texts);
    free(dictionary->slots);
}

static struct gpm_item *item_at(const struct gpm_dictionary *dictionary, size_t index)
{
    return gpm_array_at(&dictionary->items, index);
}

static size_t text_length(const struct gpm_item *item)
{
    return item->type == GPM_ITEM_TEXT ? (size_t)item->fields[0] : 0;
}

static const char *text_of(const struct gpm_dictionary *dictionary, const struct gpm_item *item)
{
    return text_length(item) ? gpm_array_at(&dictionary->texts, item->text_at) : "";
}

static int64_t fail(struct gpm_dictionary *dictionary)
{
    dictionary->failed = true;
    return -1;
}

/* The slot that holds an equal item, or else the free one for it. */
static uint32_t *slot_for(const struct gpm_dictionary *dictionary, const struct gpm_item *item)
{
    const size_t key_bytes = offsetof(struct gpm_item, value);
    const char *text = text_of(dictionary, item);
    uint64_t hash = gpm_hash(item, key_bytes) + gpm_hash(text, text_length(item));
    for (size_t at = hash * GPM_SCRAMBLE >> 32;; at++) {
        uint32_t *slot = &dictionary->slots[at & (dictionary->slot_count - 1)];
        const struct gpm_item *existing = *slot ? item_at(dictionary, *slot - 1) : NULL;
        if (!existing || (memcmp(existing, item, key_bytes) == 0 &&
                          memcmp(text_of(dictionary, existing), text, text_length(item)) == 0))
            return slot;
    }
}

static bool make_room_for_item(struct gpm_dictionary *dictionary)
{
    if (2 * dictionary->items.count < dictionary->slot_count)
        return true;
    free(dictionary->slots);
    dictionary->slot_count = GPM_MAX(2 * dictionary->slot_count, (size_t)1024);
    dictionary->slots = calloc(dictionary->slot_count, sizeof *dictionary->slots);
    for (size_t i = 0; dictionary->slots && i < dictionary->items.count; i++)
        *slot_for(dictionary, item_at(dictionary, i)) = (uint32_t)i + 1;
    return dictionary->slots;
}

/* A text item's bytes are the last in `texts`; they are taken off again if it is already known. */
static int64_t intern(struct gpm_dictionary *dictionary, struct gpm_item item)
{
    if (dictionary->failed || !make_room_for_item(dictionary))
        return fail(dictionary);
    uint32_t *slot = slot_for(dictionary, &item);
    if (*slot) {
        struct gpm_item *existing = item_at(dictionary, *slot - 1);
        existing->value = GPM_MIN(existing->value, item.value);
        dictionary->texts.count -= text_length(&item);
    } else {
        struct gpm_item *added = gpm_array_add(&dictionary->items, 1);
        if (!added)
            return fail(dictionary);
        *added = item;
        *slot = (uint32_t)dictionary->items.count;
    }
    if (item.type == GPM_ITEM_TEXT && item.value == GPM_TEXT_OVERFLOW_WARNING)
        dictionary->overflow_warning = *slot - 1;
    return *slot - 1;
}

static char *reserve_text(struct gpm_dictionary *dictionary, struct gpm_item *item)
{
    item->text_at = dictionary->texts.count;
    return gpm_array_add(&dictionary->texts, text_length(item));
}

static struct gpm_item text_item(struct gpm_dictionary *dictionary, const char *text,
                                 enum gpm_text_use use)
{
    struct gpm_item item = {.type = GPM_ITEM_TEXT, .fields = {(int64_t)strlen(text)}, .value = use};
    char *room = reserve_text(dictionary, &item);
    if (room)
        memcpy(room, text, text_length(&item));
    else
        fail(dictionary);
    return item;
}

static bool must_fold(const struct gpm_dictionary *dictionary, const struct gpm_item *item)
{
    bool is_label = item->type == GPM_ITEM_TEXT && item->value == GPM_TEXT_LABEL;
    bool is_full = dictionary->items.count >= GPM_MAX_JOB_ITEMS ||
                   (is_label && dictionary->texts.count > GPM_MAX_JOB_TEXT_BYTES);
    return is_full && (is_label || item->type == GPM_ITEM_NODE) && dictionary->slots &&
           !*slot_for(dictionary, item);
}

/* A node keeps its parent, and a name that is not a label. It loses its call site. */
static int64_t fold(struct gpm_dictionary *dictionary, struct gpm_item item)
{
    static const char warning[] = "the ranks have too many different labels; the rest are "
                                  "under " GPM_OVERFLOW_LABEL;
    dictionary->texts.count -= text_length(&item);
    if (dictionary->overflow_warning < 0)
        intern(dictionary, text_item(dictionary, warning, GPM_TEXT_OVERFLOW_WARNING));
    int64_t overflow =
        intern(dictionary, text_item(dictionary, GPM_OVERFLOW_LABEL, GPM_TEXT_FIXED));
    if (item.type == GPM_ITEM_TEXT)
        return overflow;
    if (item_at(dictionary, (size_t)item.fields[2])->value == GPM_TEXT_LABEL)
        item.fields[2] = overflow;
    item.fields[3] = -1;
    return intern(dictionary, item);
}

int64_t gpm_dictionary_add(struct gpm_dictionary *dictionary, struct gpm_item item)
{
    if (dictionary->failed)
        return -1;
    return must_fold(dictionary, &item) ? fold(dictionary, item) : intern(dictionary, item);
}

int64_t gpm_dictionary_add_text(struct gpm_dictionary *dictionary, const char *text,
                                enum gpm_text_use use)
{
    return gpm_dictionary_add(dictionary, text_item(dictionary, text, use));
}

int64_t gpm_dictionary_value(const struct gpm_dictionary *dictionary, int64_t index)
{
    return index < 0 ? -1 : item_at(dictionary, (size_t)index)->value;
}

void gpm_dictionary_send(const struct gpm_dictionary *dictionary, struct gpm_byte_sink *sink)
{
    for (size_t i = 0; i < dictionary->items.count && !dictionary->failed; i++) {
        const struct gpm_item *item = item_at(dictionary, i);
        sink->write(sink, item, offsetof(struct gpm_item, text_at));
        sink->write(sink, text_of(dictionary, item), text_length(item));
    }
}

void gpm_dictionary_receive(struct gpm_dictionary *dictionary, struct gpm_stream *stream,
                            struct gpm_array *indices)
{
    struct gpm_item item;
    while (!dictionary->failed &&
           gpm_stream_read(stream, &item, offsetof(struct gpm_item, text_at))) {
        char *room = reserve_text(dictionary, &item);
        int32_t *index = gpm_array_add(indices, 1);
        if (!room || !index || !gpm_stream_read(stream, room, text_length(&item))) {
            fail(dictionary);
            break;
        }
        for (size_t i = 0; i < GPM_COUNT(item.fields); i++)
            if (reference_fields[item.type] >> i & 1 && item.fields[i] >= 0)
                item.fields[i] = *(int32_t *)gpm_array_at(indices, (size_t)item.fields[i]);
        *index = (int32_t)gpm_dictionary_add(dictionary, item);
    }
    if (!gpm_stream_drain(stream, NULL))
        fail(dictionary);
}

void gpm_dictionary_send_values(const struct gpm_dictionary *dictionary,
                                const struct gpm_array *indices, struct gpm_byte_sink *sink)
{
    for (size_t i = 0; i < indices->count && !dictionary->failed; i++) {
        int64_t value = gpm_dictionary_value(dictionary, *(int32_t *)gpm_array_at(indices, i));
        sink->write(sink, &value, sizeof value);
    }
}

void gpm_dictionary_receive_values(struct gpm_dictionary *dictionary, struct gpm_stream *stream)
{
    for (size_t i = 0; i < dictionary->items.count; i++)
        if (!gpm_stream_read(stream, &item_at(dictionary, i)->value, sizeof(int64_t)))
            fail(dictionary);
    if (!gpm_stream_drain(stream, NULL))
        fail(dictionary);
}

void gpm_block_write(struct gpm_byte_sink *sink, uint32_t type, const void *bytes, size_t size)
{
    sink->write(sink, &(struct gpm_block){.type = type, .size = (uint32_t)size},
                sizeof(struct gpm_block));
    sink->write(sink, bytes, size);
}

static void publish(const struct gpm_dictionary *dictionary, const struct gpm_item *item,
                    struct gpm_byte_sink *sink)
{
    int64_t field[GPM_COUNT(item->fields)];
    for (size_t i = 0; i < GPM_COUNT(field); i++)
        field[i] = reference_fields[item->type] >> i & 1
                       ? gpm_dictionary_value(dictionary, item->fields[i])
                       : item->fields[i];
    if (item->type == GPM_ITEM_TEXT) {
        gpm_block_write(sink, GPM_BLOCK_TEXT, text_of(dictionary, item), text_length(item));
    } else if (item->type == GPM_ITEM_SITE) {
        struct gpm_sites_row row =
            field[3] < 0
                ? GPM_FILE_ROW(sites, .module = field[0], .offset = field[1], .build_id = field[2])
                : GPM_FILE_ROW(sites, .module = field[0], .offset = GPM_UNKNOWN,
                               .function = field[3], .file = field[0], .line = field[1]);
        gpm_block_write(sink, GPM_TABLE_sites, &row, sizeof row);
    } else if (item->type == GPM_ITEM_NODE) {
        uint32_t tag = (uint32_t)field[1];
        struct gpm_nodes_row row = GPM_FILE_ROW(
            nodes, .parent = field[0], .kind = tag & GPM_TAG_KIND, .role = gpm_tag_role(tag),
            .operation = gpm_tag_operation(tag), .name = field[2], .site = field[3],
            .detached = item->value == GPM_DETACHED);
        gpm_block_write(sink, GPM_TABLE_nodes, &row, sizeof row);
    } else {
        struct gpm_metadata_row row = GPM_FILE_ROW(metadata, .key = field[0], .value = field[1]);
        gpm_block_write(sink, GPM_TABLE_metadata, &row, sizeof row);
    }
}

void gpm_dictionary_publish(struct gpm_dictionary *dictionary, struct gpm_byte_sink *sink)
{
    for (int64_t type = 0; type < GPM_ITEM_FASTEST_CALL; type++) {
        int64_t row = 0;
        for (size_t i = 0; i < dictionary->items.count; i++) {
            struct gpm_item *item = item_at(dictionary, i);
            if (item->type == type) {
                publish(dictionary, item, sink);
                item->value = row++;
            }
        }
    }
}
