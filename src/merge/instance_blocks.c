#include "src/merge/instance_blocks.h"

#include "src/format/limits.h"

enum { MAX_CHUNKS = GPM_MAX_INSTANCES / GPM_CHUNK_INSTANCES, MIN_INSTANCES_OF_A_RANK = 64 };

struct store {
    const struct gpm_instance_chunk *chunks[MAX_CHUNKS];
    size_t slots;
    uint64_t threshold;
};

static void find_chunks(const struct gpm_journal_reader *reader, struct store *store)
{
    size_t count = 0;
    store->threshold = 1;
    for (const struct gpm_record *record = NULL; (record = gpm_reader_next(reader, record));) {
        if (record->type != GPM_RECORD_INSTANCES || count == MAX_CHUNKS)
            continue;
        const struct gpm_instance_chunk *chunk = store->chunks[count++] = (const void *)record;
        store->threshold = GPM_MAX(store->threshold, chunk->threshold);
    }
    store->slots = count * GPM_CHUNK_INSTANCES;
}

/* NULL if the slot is free, or its instance is not kept. */
static const struct gpm_instance *kept_at(const struct store *store, size_t slot)
{
    const struct gpm_instance *instance =
        &store->chunks[slot / GPM_CHUNK_INSTANCES]->instances[slot % GPM_CHUNK_INSTANCES];
    return instance->key && gpm_instance_is_kept(instance->key, instance->period, store->threshold)
               ? instance
               : NULL;
}

static size_t count_kept(const struct store *store)
{
    size_t count = 0;
    for (size_t slot = 0; slot < store->slots; slot++)
        count += kept_at(store, slot) != NULL;
    return count;
}

static void add_samples(const struct gpm_instance *instance, struct gpm_sample_sender samples,
                        struct gpm_sent_instance *sent)
{
    for (size_t i = 0; i < GPM_INSTANCE_SAMPLES && instance->sampled_ns > 0; i++)
        sent->sample_count +=
            samples.send(samples.context, instance->samples[i], &sent->samples[sent->sample_count]);
    sent->sample_ns = sent->sample_count ? instance->sampled_ns / sent->sample_count : 0;
}

void gpm_write_instances(const struct gpm_journal_reader *reader,
                         const struct gpm_dictionary *dictionary, uint32_t ranks,
                         struct gpm_sample_sender samples, struct gpm_byte_sink *sink)
{
    struct store store;
    find_chunks(reader, &store);
    const size_t share =
        GPM_MAX(GPM_MAX_JOB_INSTANCES / GPM_MAX(ranks, 1U), (uint32_t)MIN_INSTANCES_OF_A_RANK);
    while (count_kept(&store) > share && store.threshold < UINT64_C(1) << 62)
        store.threshold *= 2;
    for (size_t slot = 0; slot < store.slots; slot++) {
        const struct gpm_instance *kept = kept_at(&store, slot);
        if (!kept)
            continue;
        const struct gpm_instance instance = *kept; /* the process may be running */
        const double weight = (double)store.threshold / ((double)instance.period + 1);
        struct gpm_sent_instance sent = {
            .key = instance.key,
            .weight = GPM_MAX(weight, 1),
            .duration_ns = gpm_reader_ns(reader, (int64_t)instance.duration),
            .blocked_ns = gpm_reader_ns(reader, (int64_t)instance.blocked),
            .node = (int32_t)gpm_reader_value(reader, dictionary, instance.node, GPM_RECORD_NODE),
            .members = instance.members};
        if (sent.node < 0 || sent.members < 2 || sent.members > ranks)
            continue;
        add_samples(&instance, samples, &sent);
        gpm_block_write(sink, GPM_BLOCK_INSTANCE, &sent,
                        offsetof(struct gpm_sent_instance, samples) +
                            sent.sample_count * sizeof *sent.samples);
    }
}
