#include "writers/rank_stats.h"

#include "src/format/schema.h"
#include "writers/fatal.h"

#include <string.h>

void gpm_rank_stats_flush(struct gpm_rank_stats *stats)
{
    if (!stats->pending_rank)
        return;
    int64_t rank = stats->pending_rank - 1, value = stats->pending_value;
    if (!stats->ranks || value < stats->min) {
        stats->min = value;
        stats->min_rank = rank;
    }
    if (!stats->ranks || value > stats->max) {
        stats->max = value;
        stats->max_rank = rank;
    }
    stats->ranks++;
    stats->sum += value;
    stats->pending_rank = stats->pending_value = 0;
}

void gpm_rank_stats_add(struct gpm_rank_stats *stats, int64_t rank, int64_t value, int64_t count)
{
    if (stats->pending_rank != rank + 1)
        gpm_rank_stats_flush(stats);
    stats->pending_rank = rank + 1;
    stats->pending_value += value;
    stats->count += count;
}

int64_t gpm_rank_stats_mean(const struct gpm_rank_stats *stats)
{
    return stats->ranks ? (int64_t)(stats->sum / stats->ranks + 0.5L) : GPM_UNKNOWN;
}

long double gpm_rank_stats_estimated_sum(const struct gpm_rank_stats *stats)
{
    int64_t timed = stats->count - stats->untimed;
    return stats->untimed > 0 && timed > 0 ? stats->sum * stats->count / timed : stats->sum;
}

void gpm_stats_table_init(struct gpm_stats_table *table)
{
    *table = (struct gpm_stats_table){.entries = GPM_ARRAY_OF(struct gpm_rank_stats),
                                      .index = GPM_MAP_OF(size_t)};
}

/* The index is keyed by the hash and a probe number, which tells colliding keys apart. */
struct gpm_rank_stats *gpm_stats_table_entry(struct gpm_stats_table *table, const void *key,
                                             size_t key_size)
{
    uint64_t hash = gpm_hash(key, key_size), probe = 0;
    for (size_t *index; (index = gpm_map_find(&table->index, hash, probe)); probe++) {
        struct gpm_rank_stats *stats = gpm_array_at(&table->entries, *index);
        if (memcmp(&stats->key, key, key_size) == 0)
            return stats;
    }
    *(size_t *)gpm_or_fail(gpm_map_put(&table->index, hash, probe)) = table->entries.count;
    struct gpm_rank_stats *stats = gpm_or_fail(gpm_array_add(&table->entries, 1));
    memcpy(&stats->key, key, key_size);
    return stats;
}

void gpm_stats_table_finish(struct gpm_stats_table *table)
{
    for (size_t i = 0; i < table->entries.count; i++)
        gpm_rank_stats_flush(gpm_array_at(&table->entries, i));
    gpm_map_clear(&table->index);
}

/* The copy is the widest key, so its bytes break every tie. */
static int by_estimated_sum(const void *a, const void *b)
{
    const struct gpm_rank_stats *x = a, *y = b;
    long double difference = gpm_rank_stats_estimated_sum(y) - gpm_rank_stats_estimated_sum(x);
    return difference != 0 ? (difference > 0) - (difference < 0)
                           : memcmp(&x->key.copy, &y->key.copy, sizeof x->key.copy);
}

const struct gpm_rank_stats *gpm_stats_table_top(struct gpm_stats_table *table, size_t *count)
{
    gpm_array_sort(&table->entries, by_estimated_sum);
    *count = GPM_MIN(*count, table->entries.count);
    return table->entries.items;
}
