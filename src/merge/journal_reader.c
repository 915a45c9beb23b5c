#include "src/merge/journal_reader.h"

#include "src/format/limits.h"

#include <string.h>

static bool row_is_valid(const struct gpm_row *row)
{
    if (row->table >= GPM_TABLE_COUNT ||
        row->record.size < sizeof *row + gpm_tables[row->table].width * sizeof(int64_t))
        return false;
    const struct gpm_table_schema *schema = &gpm_tables[row->table];
    for (size_t i = 0; i < schema->width; i++) {
        size_t members = gpm_enums[schema->columns[i].type].count;
        if (members && (uint64_t)row->values[i] >= members)
            return false;
    }
    return true;
}

static bool binned_rows_are_valid(const struct gpm_binned_rows *binned)
{
    return binned->table < GPM_TABLE_COUNT && gpm_tables[binned->table].flags & GPM_BINNED &&
           binned->shift <= GPM_LAST_BIN_SHIFT &&
           binned->record.size >=
               sizeof *binned + GPM_BINS * gpm_tables[binned->table].width * sizeof(int64_t);
}

static bool tag_is_valid(uint32_t tag)
{
    uint32_t kind = tag & GPM_TAG_KIND;
    return (kind < GPM_KIND_COUNT || kind == GPM_TAG_ROOT) && gpm_tag_role(tag) < GPM_ROLE_COUNT &&
           gpm_tag_operation(tag) < GPM_OP_COUNT;
}

static bool record_is_valid(const struct gpm_record *record, size_t bytes_left)
{
    if (bytes_left < GPM_RECORD_ALIGNMENT || !record->size || record->size > bytes_left ||
        record->size % GPM_RECORD_ALIGNMENT)
        return false;
    const struct gpm_node *node = (const void *)record;
    const struct gpm_memory_space *space = (const void *)record;
    switch (record->type) {
    case GPM_RECORD_TEXT:
        return ((const char *)record)[record->size - 1] == '\0';
    case GPM_RECORD_FRAMES:
        return record->size >=
               sizeof(struct gpm_entry_chunk) + GPM_CHUNK_ENTRIES * sizeof(struct gpm_frame_entry);
    case GPM_RECORD_SAMPLES:
        return record->size >=
               sizeof(struct gpm_entry_chunk) + GPM_CHUNK_ENTRIES * sizeof(struct gpm_sample_entry);
    case GPM_RECORD_MODULE:
        return record->size >= sizeof(struct gpm_module_record);
    case GPM_RECORD_PYTHON_FUNCTION:
        return record->size >= sizeof(struct gpm_python_function);
    case GPM_RECORD_SITE:
        return record->size >= sizeof(struct gpm_site);
    case GPM_RECORD_NODE:
        return record->size >= sizeof *node && tag_is_valid(node->tag);
    case GPM_RECORD_ROW:
        return row_is_valid((const void *)record);
    case GPM_RECORD_MEMORY_SPACE:
        return record->size >= sizeof *space && space->shift < 55 &&
               space->last_bin < GPM_USAGE_BINS;
    case GPM_RECORD_ALLOCATION_GROUP:
        return record->size >= sizeof(struct gpm_allocation_group);
    case GPM_RECORD_LAUNCH_SAMPLE:
        return record->size >= sizeof(struct gpm_launch_sample);
    case GPM_RECORD_INSTANCES:
        return record->size >= sizeof(struct gpm_instance_chunk);
    case GPM_RECORD_POLL_ESTIMATE:
        return record->size >= sizeof(struct gpm_poll_estimate) && tag_is_valid(node->tag);
    case GPM_RECORD_EVENTS:
        return record->size >= sizeof(struct gpm_timeline_chunk);
    case GPM_RECORD_NODE_BINS:
        return record->size >= sizeof(struct gpm_node_bins);
    case GPM_RECORD_BINNED_ROWS:
        return binned_rows_are_valid((const void *)record);
    default:
        return false;
    }
}

static void find_end(struct gpm_journal_reader *reader)
{
    const struct gpm_journal_header *header = &reader->header;
    uint64_t last = GPM_MAX(header->start_ticks, GPM_MAX(header->alive_ticks, header->end_ticks));
    for (const struct gpm_record *record = NULL; (record = gpm_reader_next(reader, record));) {
        if (record->type == GPM_RECORD_NODE)
            last = GPM_MAX(last, ((const struct gpm_node *)record)->opened);
        else if (record->type == GPM_RECORD_MEMORY_SPACE)
            last = GPM_MAX(last, header->start_ticks +
                                     ((const struct gpm_memory_space *)record)->peak_ticks);
    }
    reader->last_ticks = last;
    reader->end_ticks = header->end_ticks ? header->end_ticks : last;
}

const char *gpm_reader_check_header(const void *bytes, size_t size)
{
    const struct gpm_journal_header *header = bytes;
    if (size < sizeof *header ||
        memcmp(header->magic, GPM_JOURNAL_MAGIC, sizeof header->magic) != 0)
        return "it is not a journal";
    if (header->version != gpm_journal_version())
        return "another release of gprof_mpi wrote it";
    if (header->rank < 0 || header->rank >= GPM_MAX_RANKS || header->ranks < 1 ||
        header->ranks > GPM_MAX_RANKS || GPM_LOAD(header->used) < sizeof *header ||
        GPM_LOAD(header->used) > GPM_MAX_JOURNAL_BYTES || (uint64_t)header->start_ns >> 60 ||
        (uint64_t)header->start_wall_ns >> 62 ||
        !(header->ns_per_tick > 1e-3 && header->ns_per_tick < 1e4))
        return "its header is damaged";
    return NULL;
}

const char *gpm_reader_open(struct gpm_journal_reader *reader, const void *bytes, size_t size)
{
    const struct gpm_journal_header *header = bytes;
    const char *problem = gpm_reader_check_header(bytes, size);
    if (problem)
        return problem;
    size_t used = GPM_LOAD(header->used), at = sizeof *header;
    *reader = (struct gpm_journal_reader){.bytes = bytes,
                                          .header = *header,
                                          .entries = GPM_ARRAY_OF(struct gpm_record_entry),
                                          .loss_item = -1,
                                          .warning_item = -1};
    size = GPM_MIN(size, used);
    while (at < size && record_is_valid((const void *)(reader->bytes + at), size - at))
        at += ((const struct gpm_record *)(reader->bytes + at))->size;
    reader->size = at;
    reader->damaged = at != used;
    find_end(reader);
    return NULL;
}

void gpm_reader_close(struct gpm_journal_reader *reader)
{
    gpm_array_clear(&reader->entries);
}

const struct gpm_record *gpm_reader_next(const struct gpm_journal_reader *reader,
                                         const struct gpm_record *record)
{
    size_t at =
        record ? (size_t)gpm_reader_ref(reader, record) + record->size : sizeof reader->header;
    return at < reader->size ? (const void *)(reader->bytes + at) : NULL;
}

const struct gpm_record_entry *gpm_reader_entry(const struct gpm_journal_reader *reader,
                                                int64_t ref, enum gpm_record_type type)
{
    const struct gpm_record_entry *entry = reader->entries.items;
    if (!ref || !reader->entries.count)
        return NULL;
    for (size_t count = reader->entries.count; count > 1; count -= count / 2)
        entry += entry[count / 2].ref <= ref ? count / 2 : 0;
    return entry->ref == ref && entry->type == type ? entry : NULL;
}

int64_t gpm_reader_value(const struct gpm_journal_reader *reader,
                         const struct gpm_dictionary *dictionary, int64_t ref,
                         enum gpm_record_type type)
{
    const struct gpm_record_entry *entry = gpm_reader_entry(reader, ref, type);
    return gpm_dictionary_value(dictionary, entry ? entry->item : -1);
}

int32_t gpm_reader_thread(const struct gpm_journal_reader *reader, const void *node)
{
    const struct gpm_record_entry *entry =
        gpm_reader_entry(reader, gpm_reader_ref(reader, node), GPM_RECORD_NODE);
    return entry ? entry->thread : GPM_UNKNOWN;
}

bool gpm_reader_is_worth_a_profile(const struct gpm_journal_reader *reader)
{
    if (reader->header.samples_suffice)
        return true;
    for (const struct gpm_record *record = NULL; (record = gpm_reader_next(reader, record));) {
        const struct gpm_node *node = (const void *)record;
        if (record->type == GPM_RECORD_MEMORY_SPACE ||
            (record->type == GPM_RECORD_NODE && gpm_tag_has(node->tag, GPM_WORTH_A_PROFILE)))
            return true;
    }
    return false;
}

bool gpm_reader_had_mpi(const struct gpm_journal_reader *reader)
{
    for (const struct gpm_record *record = NULL; (record = gpm_reader_next(reader, record));)
        if (record->type == GPM_RECORD_NODE &&
            (((const struct gpm_node *)record)->tag & GPM_TAG_KIND) == GPM_MPI)
            return true;
    return reader->header.run != reader->header.launch;
}

bool gpm_reader_is_aligned(const struct gpm_journal_reader *reader)
{
    return reader->header.start_ns || reader->header.alignments[0].ticks;
}

const char *gpm_reader_text(const struct gpm_journal_reader *reader, gpm_ref ref)
{
    for (const struct gpm_record *record = NULL; ref && (record = gpm_reader_next(reader, record));)
        if (gpm_reader_ref(reader, record) == ref && record->type == GPM_RECORD_TEXT)
            return ((const struct gpm_text *)record)->bytes;
    return NULL;
}

struct gpm_reader_features gpm_reader_features(const struct gpm_journal_reader *reader)
{
    struct gpm_reader_features features = {.stopped_ns = INT64_MAX};
    for (const struct gpm_record *record = NULL; (record = gpm_reader_next(reader, record));) {
        const struct gpm_row *row = (const void *)record;
        const struct gpm_collectors_row *status = (const void *)row->values;
        if (record->type != GPM_RECORD_ROW || row->table != GPM_TABLE_collectors ||
            status->state == GPM_UNAVAILABLE || status->state == GPM_DISABLED ||
            !gpm_reader_entry(reader, status->provides, GPM_RECORD_TEXT))
            continue;
        unsigned provided = gpm_features_from_text(
            ((const struct gpm_text *)(reader->bytes + status->provides))->bytes);
        if (status->stopped_ns < 0) {
            features.whole |= provided;
        } else {
            features.stopped |= provided;
            features.stopped_ns = GPM_MIN(features.stopped_ns, status->stopped_ns);
        }
    }
    return features;
}

int64_t gpm_reader_ns(const struct gpm_journal_reader *reader, int64_t ticks)
{
    double ns = (double)ticks * reader->header.ns_per_tick + 0.5;
    return ns < 0 ? 0 : ns < 0x1p62 ? (int64_t)ns : INT64_C(1) << 62;
}

static int64_t text_item(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary,
                         int64_t ref, enum gpm_text_use use)
{
    struct gpm_record_entry *entry =
        (struct gpm_record_entry *)gpm_reader_entry(reader, ref, GPM_RECORD_TEXT);
    if (entry && entry->item < 0)
        entry->item = (int32_t)gpm_dictionary_add_text(
            dictionary, ((const struct gpm_text *)(reader->bytes + ref))->bytes, use);
    return entry ? entry->item : -1;
}

int64_t gpm_reader_text_item(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary,
                             int64_t ref)
{
    return text_item(reader, dictionary, ref, GPM_TEXT_FIXED);
}

static int64_t define_python_site(struct gpm_journal_reader *reader,
                                  struct gpm_dictionary *dictionary, const struct gpm_site *site)
{
    const struct gpm_python_function *function = (const void *)(reader->bytes + site->module);
    int64_t file = gpm_reader_text_item(reader, dictionary, function->file);
    int64_t name = gpm_reader_text_item(reader, dictionary, function->name);
    int64_t line = site->offset ? (int64_t)(uint32_t)site->offset : GPM_UNKNOWN;
    return gpm_dictionary_add(
        dictionary, (struct gpm_item){.type = GPM_ITEM_SITE, .fields = {file, line, -1, name}});
}

static int64_t define_site(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary,
                           const struct gpm_site *site)
{
    if (gpm_reader_entry(reader, site->module, GPM_RECORD_PYTHON_FUNCTION))
        return define_python_site(reader, dictionary, site);
    if (!gpm_reader_entry(reader, site->module, GPM_RECORD_MODULE))
        return -1;
    const struct gpm_module_record *module = (const void *)(reader->bytes + site->module);
    int64_t path = gpm_reader_text_item(reader, dictionary, module->path);
    int64_t build_id = gpm_reader_text_item(reader, dictionary, module->build_id);
    return gpm_dictionary_add(
        dictionary, (struct gpm_item){.type = GPM_ITEM_SITE,
                                      .fields = {path, (int64_t)site->offset, build_id, -1}});
}

static void define_node(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary,
                        const struct gpm_node *node, struct gpm_record_entry *entry)
{
    uint32_t kind = node->tag & GPM_TAG_KIND;
    if (kind == GPM_TAG_ROOT) {
        entry->on_main_thread = node->tag & GPM_TAG_MAIN;
        entry->thread = (int32_t)node->return_address;
        return;
    }
    const struct gpm_record_entry *parent = gpm_reader_entry(reader, node->parent, GPM_RECORD_NODE);
    const struct gpm_record_entry *site = gpm_reader_entry(reader, node->site, GPM_RECORD_SITE);
    if (parent) {
        const struct gpm_node *parent_node = (const void *)(reader->bytes + node->parent);
        entry->thread = parent->thread;
        entry->on_main_thread = parent->on_main_thread;
        entry->inside_mpi = parent->inside_mpi || (parent_node->tag & GPM_TAG_KIND) == GPM_MPI;
    }
    if (kind == GPM_INFERRED)
        parent = gpm_reader_entry(reader, node->inferred_parent, GPM_RECORD_NODE);
    const bool is_detached =
        kind == GPM_INFERRED || (!node->parent && !gpm_tag_has(node->tag, GPM_ON_GPU));
    int64_t name = text_item(reader, dictionary, node->name,
                             kind == GPM_MPI ? GPM_TEXT_FIXED : GPM_TEXT_LABEL);
    if (name >= 0)
        entry->item = (int32_t)gpm_dictionary_add(
            dictionary,
            (struct gpm_item){.type = GPM_ITEM_NODE,
                              .fields = {parent ? parent->item : -1, node->tag & GPM_TAG_CLASS,
                                         name, site ? site->item : -1},
                              .value = is_detached ? GPM_DETACHED : 0});
}

/* Calls that move one message share one fastest time, since a receive that is always posted early
 * never shows its time without waiting. */
static int64_t define_fastest(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary,
                              const struct gpm_message_sizes_row *sizes)
{
    if (!sizes->count || !gpm_reader_entry(reader, sizes->node, GPM_RECORD_NODE))
        return -1;
    const struct gpm_node *node = (const void *)(reader->bytes + sizes->node);
    if (!(node->tag & GPM_TAG_BLOCKS))
        return -1;
    int64_t name =
        node->tag & GPM_TAG_PAIRWISE ? -1 : gpm_reader_text_item(reader, dictionary, node->name);
    return gpm_dictionary_add(
        dictionary, (struct gpm_item){.type = GPM_ITEM_FASTEST_CALL,
                                      .fields = {name, sizes->size_class, sizes->group_size},
                                      .value = gpm_reader_ns(reader, sizes->min_ns)});
}

static struct gpm_record_entry define_record(struct gpm_journal_reader *reader,
                                             struct gpm_dictionary *dictionary,
                                             const struct gpm_record *record)
{
    struct gpm_record_entry entry = {.ref = (gpm_ref)gpm_reader_ref(reader, record),
                                     .type = (uint8_t)record->type,
                                     .item = -1,
                                     .thread = GPM_UNKNOWN};
    const struct gpm_row *row = (const void *)record;
    if (record->type == GPM_RECORD_NODE)
        define_node(reader, dictionary, (const void *)record, &entry);
    else if (record->type == GPM_RECORD_SITE)
        entry.item = (int32_t)define_site(reader, dictionary, (const void *)record);
    else if (record->type == GPM_RECORD_MEMORY_SPACE)
        gpm_reader_text_item(reader, dictionary, ((const struct gpm_memory_space *)record)->name);
    else if (record->type == GPM_RECORD_ALLOCATION_GROUP)
        text_item(reader, dictionary, ((const struct gpm_allocation_group *)record)->label,
                  GPM_TEXT_LABEL);
    else if (record->type == GPM_RECORD_ROW && row->table == GPM_TABLE_message_sizes)
        entry.item = (int32_t)define_fastest(reader, dictionary, (const void *)row->values);
    return entry;
}

/* A row's values change in place, so they may name texts that come after it. */
static void define_texts_of(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary,
                            enum gpm_table table, const int64_t *values)
{
    const struct gpm_table_schema *schema = &gpm_tables[table];
    bool has_labels = table != GPM_TABLE_ranks && table != GPM_TABLE_collectors &&
                      table != GPM_TABLE_warnings && table != GPM_TABLE_devices;
    int64_t items[GPM_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < schema->width; i++)
        if (schema->columns[i].type == GPM_TYPE_TEXT)
            items[i] = text_item(reader, dictionary, values[i],
                                 has_labels ? GPM_TEXT_LABEL : GPM_TEXT_FIXED);
    if (table == GPM_TABLE_metadata)
        gpm_dictionary_add(dictionary, (struct gpm_item){.type = GPM_ITEM_METADATA,
                                                         .fields = {items[0], items[1]}});
}

void gpm_reader_define(struct gpm_journal_reader *reader, struct gpm_dictionary *dictionary)
{
    if (reader->damaged)
        reader->loss_item = gpm_dictionary_add_text(
            dictionary,
            reader->header.has_outgrown_file
                ? "the journal's file could not grow; what first occurred after that is missing"
                : "the journal is damaged; what it held after the damage is missing",
            GPM_TEXT_FIXED);
    const struct gpm_record *record = NULL;
    while (!dictionary->failed && (record = gpm_reader_next(reader, record))) {
        struct gpm_record_entry defined = define_record(reader, dictionary, record);
        struct gpm_record_entry *entry = gpm_array_add(&reader->entries, 1);
        if (entry)
            *entry = defined;
        else
            dictionary->failed = true;
    }
    while (!dictionary->failed && (record = gpm_reader_next(reader, record))) {
        const struct gpm_row *row = (const void *)record;
        const struct gpm_binned_rows *binned = (const void *)record;
        if (record->type == GPM_RECORD_ROW)
            define_texts_of(reader, dictionary, row->table, row->values);
        for (size_t bin = 0; record->type == GPM_RECORD_BINNED_ROWS && bin < GPM_BINS; bin++)
            define_texts_of(reader, dictionary, binned->table,
                            binned->rows + bin * gpm_tables[binned->table].width);
    }
}
