#include "collectors/sampler/unwind/rule_cache.h"

#include "collectors/sampler/unwind/machine.h"
#include "src/base/module_table.h"
#include "src/base/scramble.h"

enum { CACHE_BITS = 12, WORDS = sizeof(struct gpm_instruction) / sizeof(uint64_t) };

union words {
    struct gpm_instruction instruction;
    uint64_t words[WORDS];
};

/* The checksum covers the address too. So an entry that is another's, or that two threads have
 * written at once, is a miss. */
static struct entry {
    uint64_t words[WORDS], checksum;
} cache[1 << CACHE_BITS];

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * GPM_SCRAMBLE;
    return hash ^ hash >> 32;
}

static uint64_t checksum(uint64_t key, const union words *value)
{
    for (size_t i = 0; i < WORDS; i++)
        key = mix(key, value->words[i]);
    return key;
}

static struct gpm_instruction look_up(struct gpm_memory *memory, uintptr_t pc)
{
    struct gpm_instruction found = {.module = gpm_module_number(pc),
                                    .is_signal_return =
                                        gpm_interrupted_context(memory, pc + 1, 1) != 0};
    if (!found.module)
        return found;
    const struct gpm_code_module *module = gpm_code_module(found.module);
    const uintptr_t base = GPM_LOAD(module->base);
    const uintptr_t function =
        gpm_eh_frame_find(memory, GPM_LOAD(module->unwind_index), pc, &found.rule);
    found.offset = (uint32_t)(pc - base);
    found.function = function ? (uint32_t)(function - base) : 0;
    return found;
}

struct gpm_instruction gpm_instruction_at(struct gpm_memory *memory, uintptr_t pc)
{
    const uint64_t key = mix(mix(1, gpm_module_table_generation()), pc);
    struct entry *entry = &cache[key >> (64 - CACHE_BITS)];
    union words value;
    for (size_t i = 0; i < WORDS; i++)
        value.words[i] = GPM_LOAD(entry->words[i]);
    if (GPM_LOAD(entry->checksum) == checksum(key, &value))
        return value.instruction;

    value.instruction = look_up(memory, pc);
    if (value.instruction.module) { /* else one may yet be loaded there */
        for (size_t i = 0; i < WORDS; i++)
            GPM_STORE(entry->words[i], value.words[i]);
        GPM_STORE(entry->checksum, checksum(key, &value));
    }
    return value.instruction;
}
