#include "src/merge/node_records.h"

/* 0 for a record that adds to no node. */
static int64_t node_ref_of(const struct gpm_journal_reader *reader, const struct gpm_record *record)
{
    const struct gpm_row *row = (const void *)record;
    if (record->type == GPM_RECORD_NODE)
        return gpm_reader_ref(reader, record);
    if (record->type == GPM_RECORD_LAUNCH_SAMPLE)
        return ((const struct gpm_launch_sample *)record)->node;
    if (record->type == GPM_RECORD_POLL_ESTIMATE)
        return ((const struct gpm_poll_estimate *)record)->sums.parent;
    if (record->type == GPM_RECORD_ROW && row->table == GPM_TABLE_message_sizes)
        return ((const struct gpm_message_sizes_row *)row->values)->node;
    return 0;
}

static int by_node_reader_and_ref(const void *a, const void *b)
{
    const struct gpm_node_record *x = a, *y = b;
    if (x->node != y->node)
        return x->node < y->node ? -1 : 1;
    if (x->reader != y->reader)
        return x->reader < y->reader ? -1 : 1;
    return (x->ref > y->ref) - (x->ref < y->ref);
}

bool gpm_node_records_list(const struct gpm_journal_reader *readers, size_t count,
                           const struct gpm_dictionary *dictionary, struct gpm_array *list)
{
    *list = (struct gpm_array)GPM_ARRAY_OF(struct gpm_node_record);
    for (const struct gpm_journal_reader *reader = readers; reader < readers + count; reader++) {
        for (const struct gpm_record *record = NULL; (record = gpm_reader_next(reader, record));) {
            int64_t node =
                gpm_reader_value(reader, dictionary, node_ref_of(reader, record), GPM_RECORD_NODE);
            if (node < 0)
                continue;
            struct gpm_node_record *added = gpm_array_add(list, 1);
            if (!added) {
                gpm_array_clear(list);
                return false;
            }
            *added = (struct gpm_node_record){.node = (int32_t)node,
                                              .reader = (uint32_t)(reader - readers),
                                              .ref = (gpm_ref)gpm_reader_ref(reader, record)};
        }
    }
    gpm_array_sort(list, by_node_reader_and_ref);
    return true;
}

size_t gpm_node_records_count_same(const struct gpm_array *list, size_t first)
{
    const struct gpm_node_record *records = gpm_array_at(list, first);
    size_t count = 1;
    while (first + count < list->count && records[count].node == records->node &&
           records[count].reader == records->reader)
        count++;
    return count;
}
