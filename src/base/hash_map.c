#include "src/base/hash_map.h"

#include "src/base/scramble.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static uint64_t *entry_at(const struct gpm_map *map, size_t slot)
{
    return map->entries + slot * map->entry_words;
}

static uint64_t *first_free(const struct gpm_map *map, uint64_t a, uint64_t b)
{
    size_t slot = gpm_map_home_slot(map, a, b);
    while (entry_at(map, slot)[0])
        slot = (slot + 1) & (map->capacity - 1);
    return entry_at(map, slot);
}

static bool grow(struct gpm_map *map)
{
    struct gpm_map larger = *map;
    larger.capacity = map->capacity ? 2 * map->capacity : 16;
    larger.entries = calloc(larger.capacity, map->entry_words * sizeof(uint64_t));
    if (!larger.entries)
        return false;
    for (size_t slot = 0; slot < map->capacity; slot++) {
        const uint64_t *entry = entry_at(map, slot);
        if (entry[0])
            memcpy(first_free(&larger, entry[0], entry[1]), entry,
                   map->entry_words * sizeof *entry);
    }
    free(map->entries);
    *map = larger;
    return true;
}

void *gpm_map_put(struct gpm_map *map, uint64_t a, uint64_t b)
{
    void *found = gpm_map_find(map, a, b);
    if (found)
        return found;
    if (2 * (map->count + 1) > map->capacity && !grow(map))
        return NULL;
    uint64_t *entry = first_free(map, a, b);
    entry[0] = a;
    entry[1] = b;
    map->count++;
    return entry + 2;
}

/* Linear probing with backward-shift deletion: later entries of the cluster move back into the gap,
 * so that no tombstones build up. */
void gpm_map_remove(struct gpm_map *map, void *value)
{
    size_t mask = map->capacity - 1, entry_bytes = map->entry_words * sizeof(uint64_t);
    size_t gap = (size_t)((uint64_t *)value - map->entries) / map->entry_words;
    for (size_t slot = (gap + 1) & mask; entry_at(map, slot)[0]; slot = (slot + 1) & mask) {
        const uint64_t *entry = entry_at(map, slot);
        size_t home = gpm_map_home_slot(map, entry[0], entry[1]);
        if (((slot - home) & mask) >= ((slot - gap) & mask)) {
            memcpy(entry_at(map, gap), entry, entry_bytes);
            gap = slot;
        }
    }
    memset(entry_at(map, gap), 0, entry_bytes);
    map->count--;
}

void *gpm_map_next(const struct gpm_map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        uint64_t *entry = entry_at(map, (*cursor)++);
        if (entry[0])
            return entry + 2;
    }
    return NULL;
}

void gpm_map_clear(struct gpm_map *map)
{
    free(map->entries);
    *map = (struct gpm_map){.entry_words = map->entry_words};
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * GPM_SCRAMBLE;
    return hash ^ hash >> 29;
}

uint64_t gpm_hash(const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t hash = size, word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *next++;
    return mix(hash, word) | 1;
}
