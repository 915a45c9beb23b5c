/* A hash table from a two-word key to a value of fixed size. The first word is never 0.
 * Adding or removing an entry moves the others. The caller provides any locking. */
#ifndef GPM_BASE_HASH_MAP_H
#define GPM_BASE_HASH_MAP_H

#include "src/base/compiler.h"
#include "src/base/scramble.h"

#include <stddef.h>
#include <stdint.h>

struct gpm_map {
    uint64_t *entries; /* each is the key, then the value */
    size_t capacity, count;
    size_t entry_words;
};

/* An empty map, which has allocated nothing. */
#define GPM_MAP_OF(type)                                                                           \
    {                                                                                              \
        .entry_words = 2 + (sizeof(type) + 7) / 8                                                  \
    }

/* The slot at which probing for the key starts. */
GPM_HOT size_t gpm_map_home_slot(const struct gpm_map *map, uint64_t a, uint64_t b)
{
    uint64_t mixed = (a ^ (b * 0xc2b2ae3d27d4eb4fU)) * GPM_SCRAMBLE;
    mixed ^= mixed >> 32;
    return (size_t)((mixed * GPM_SCRAMBLE) >> 32) & (map->capacity - 1);
}

GPM_HOT void *gpm_map_find(const struct gpm_map *map, uint64_t a, uint64_t b)
{
    if (!map->count)
        return NULL;
    for (size_t slot = gpm_map_home_slot(map, a, b);; slot = (slot + 1) & (map->capacity - 1)) {
        uint64_t *entry = map->entries + slot * map->entry_words;
        if (entry[0] == a && entry[1] == b)
            return entry + 2;
        if (!entry[0])
            return NULL;
    }
}

/* The key's value, all zero if the key is new; NULL if memory ran out. */
void *gpm_map_put(struct gpm_map *map, uint64_t a, uint64_t b);
/* Takes a value that gpm_map_find or gpm_map_put has just returned. */
void gpm_map_remove(struct gpm_map *map, void *value);
/* Each value in turn, then NULL. Start with *cursor at 0. */
void *gpm_map_next(const struct gpm_map *map, size_t *cursor);
/* Frees the entries and leaves the map empty and usable. */
void gpm_map_clear(struct gpm_map *map);

/* Never 0, so that it can be the first word of a key. */
uint64_t gpm_hash(const void *bytes, size_t size);

#endif
