#include "collectors/sampler/entry_table.h"

#include "src/base/hash_map.h"
#include "src/base/scramble.h"
#include "src/journal/journal.h"

#include <stdlib.h>
#include <string.h>

static struct gpm_entry_chunk *chunk_of(const struct gpm_entry_table *table, uint32_t number)
{
    return gpm_journal_at(
        *(gpm_ref *)gpm_array_at(&table->chunks, (number - 1) / GPM_CHUNK_ENTRIES));
}

void *gpm_entry_at(const struct gpm_entry_table *table, uint32_t number)
{
    return (char *)chunk_of(table, number)->entries +
           (number - 1) % GPM_CHUNK_ENTRIES * table->entry_bytes;
}

/* The slot that holds the entry's number, or else the free one for it. */
static uint32_t *slot_for(const struct gpm_entry_table *table, const void *entry)
{
    for (size_t at = gpm_hash(entry, GPM_ENTRY_KEY_BYTES) * GPM_SCRAMBLE >> 32;; at++) {
        uint32_t *slot = &table->slots[at & (table->slot_count - 1)];
        if (!*slot || memcmp(gpm_entry_at(table, *slot), entry, GPM_ENTRY_KEY_BYTES) == 0)
            return slot;
    }
}

static bool grow_hash_table(struct gpm_entry_table *table)
{
    const size_t slot_count = GPM_MAX(2 * table->slot_count, (size_t)1024);
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
    for (uint32_t number = 1; number <= table->count; number++)
        *slot_for(table, gpm_entry_at(table, number)) = number;
    return true;
}

static bool add_chunk(struct gpm_entry_table *table)
{
    gpm_ref *chunk = gpm_array_add(&table->chunks, 1);
    if (!chunk)
        return false;
    *chunk = gpm_journal_append(table->type, &(struct gpm_entry_chunk){0},
                                sizeof(struct gpm_entry_chunk), NULL,
                                GPM_CHUNK_ENTRIES * table->entry_bytes);
    table->chunks.count -= !*chunk;
    return *chunk;
}

uint32_t gpm_entry_number(struct gpm_entry_table *table, const void *entry, uint32_t limit)
{
    const uint32_t found = table->slots ? *slot_for(table, entry) : 0;
    if (found || table->count >= limit)
        return found;
    if (((!table->slots || 2 * (size_t)table->count >= table->slot_count) &&
         !grow_hash_table(table)) ||
        (table->count == table->chunks.count * GPM_CHUNK_ENTRIES && !add_chunk(table)))
        return 0;
    const uint32_t number = ++table->count;
    struct gpm_entry_chunk *chunk = chunk_of(table, number);
    memcpy(gpm_entry_at(table, number), entry, table->entry_bytes);
    GPM_STORE(chunk->count, chunk->count + 1);
    return *slot_for(table, entry) = number;
}
