#include "collectors/sampler/python/function_table.h"

#include "src/base/hash_map.h"
#include "src/base/scramble.h"
#include "src/format/limits.h"
#include "src/journal/strings.h"

#include <string.h>

enum { SLOTS = 2 * GPM_MAX_PYTHON_FUNCTIONS };

struct function {
    uint64_t hash;  /* of all that tells it from others */
    gpm_ref record; /* 0 until it is needed */
    uint32_t first_line;
    uint32_t file_at;
    char texts[]; /* the name and the file, each with its NUL */
};

/* The functions lie end to end, and a function's number is the index of its first word. */
static uint64_t words[GPM_MAX_PYTHON_NAME_BYTES / sizeof(uint64_t)];
_Static_assert(GPM_COUNT(words) <= 1 << GPM_PYTHON_FUNCTION_BITS, "a number must fit its bits");
static uint32_t used_words, count;
static uint32_t slots[SLOTS]; /* a hash table of numbers, with linear probing */
static bool has_overflowed;

static struct function *function_at(uint32_t number)
{
    return (struct function *)&words[number];
}

static uint32_t add(uint64_t hash, const char *name, const char *file, uint32_t first_line)
{
    const size_t bytes = offsetof(struct function, texts) + strlen(name) + strlen(file) + 2;
    const uint32_t size = (uint32_t)(GPM_ROUND_UP(bytes, sizeof *words) / sizeof *words);
    const uint32_t end = GPM_LOAD(has_overflowed) ? UINT32_MAX : GPM_ADD(used_words, size);
    if (end >= GPM_COUNT(words) || GPM_ADD(count, 1) > GPM_MAX_PYTHON_FUNCTIONS) {
        GPM_STORE(has_overflowed, true);
        return 0;
    }
    const uint32_t number = end - size + 1;
    struct function *function = function_at(number);
    function->hash = hash;
    function->first_line = first_line;
    function->file_at = (uint32_t)strlen(name) + 1;
    stpcpy(stpcpy(function->texts, name) + 1, file);
    return number;
}

/* A function is whole before its slot is set, so nobody waits. Of two that add the same at once,
 * one has wasted its copy. */
uint32_t gpm_python_function(const char *name, const char *file, uint32_t first_line)
{
    const uint64_t parts[] = {gpm_hash(name, strlen(name)), gpm_hash(file, strlen(file)),
                              first_line};
    const uint64_t hash = gpm_hash(parts, sizeof parts);
    uint32_t added = 0;
    for (uint64_t at = hash * GPM_SCRAMBLE >> 32;; at++) {
        uint32_t *slot = &slots[at % SLOTS], found = GPM_LOAD(*slot);
        if (!found && !added && !(added = add(hash, name, file, first_line)))
            return 0;
        if (!found && __atomic_compare_exchange_n(slot, &found, added, false, __ATOMIC_ACQ_REL,
                                                  __ATOMIC_ACQUIRE))
            return added;
        if (function_at(found)->hash == hash)
            return found;
    }
}

const char *gpm_python_function_file(uint32_t number)
{
    return number ? function_at(number)->texts + function_at(number)->file_at : "";
}

/* Two threads may each append a record. The merge unites them, since their texts are equal. */
static gpm_ref keep_record(gpm_ref *kept, const char *name, const char *file, uint32_t first_line)
{
    if (!GPM_LOAD(*kept)) {
        const struct gpm_python_function record = {
            .name = gpm_text(name), .file = gpm_text(file), .first_line = first_line};
        GPM_STORE(*kept,
                  gpm_journal_append(GPM_RECORD_PYTHON_FUNCTION, &record, sizeof record, NULL, 0));
    }
    return GPM_LOAD(*kept);
}

gpm_ref gpm_python_function_record(uint32_t number)
{
    static gpm_ref overflow;
    if (!number)
        return keep_record(&overflow, GPM_OVERFLOW_LABEL, "", 0);
    struct function *function = function_at(number);
    return keep_record(&function->record, function->texts, gpm_python_function_file(number),
                       function->first_line);
}

bool gpm_python_functions_have_overflowed(void)
{
    return GPM_LOAD(has_overflowed);
}
