#include "src/record/numbered_labels.h"

#include "src/base/array.h"
#include "src/base/hash_map.h"
#include "src/format/limits.h"
#include "src/journal/strings.h"

#include <pthread.h>
#include <string.h>

/* A label has a pattern for each. One that calls a number an id needs less proof. */
enum numbers { ALL_NUMBERS, NAMED_IDS, PATTERNS };
static const size_t most_labels[] = {
    [ALL_NUMBERS] = GPM_MAX_NUMBERED_LABELS, [NAMED_IDS] = GPM_MAX_LABELS_WITH_IDS};

struct family {
    gpm_ref pattern;
    bool is_folded;
    size_t labels;
    struct gpm_array nodes; /* of gpm_ref; empty once it is folded */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_map families = GPM_MAP_OF(struct family); /* by the pattern's hash and numbers */
static struct gpm_map counted_labels = GPM_MAP_OF(bool);
static struct gpm_array buffer = GPM_ARRAY_OF(char);

/* Not those of <ctype.h>, which follow the program's locale. */
static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_letter(char c)
{
    return is_lower(c) || (c >= 'A' && c <= 'Z');
}

static bool ends_in_word(const char *start, const char *end, const char *word)
{
    const size_t length = strlen(word);
    if ((size_t)(end - start) < length)
        return false;
    const char *at = end - length;
    return memcmp(at, word, length) == 0 && (at == start || !is_letter(at[-1]));
}

/* As in "program_id=12" and "seq = 41". */
static bool is_named_id(const char *label, const char *number)
{
    const char *end = number;
    while (end > label && (end[-1] == ' ' || end[-1] == '='))
        end--;
    return memchr(end, '=', (size_t)(number - end)) &&
           (ends_in_word(label, end, "id") || ends_in_word(label, end, "seq"));
}

/* In the buffer; NULL if the label has no such number. Digits before a letter, as in "conv2d", are
 * part of a word. */
static const char *pattern_of(const char *label, enum numbers numbers)
{
    const size_t size = strlen(label) + 1;
    if (buffer.count < size && !gpm_array_add(&buffer, size - buffer.count))
        return NULL;
    char *out = buffer.items;
    bool has_number = false;
    for (const char *at = label, *end; *at; at = end) {
        for (end = at; is_digit(*end);)
            end++;
        if (end == at) {
            *out++ = *end++;
        } else if (!is_letter(*end) && (numbers == ALL_NUMBERS || is_named_id(label, at))) {
            *out++ = '*';
            has_number = true;
        } else {
            out = mempcpy(out, at, (size_t)(end - at));
        }
    }
    *out = '\0';
    return has_number ? buffer.items : NULL;
}

/* NULL if the label has no such pattern, or there is no room. */
static struct family *family_of(const char *label, enum numbers numbers)
{
    const char *pattern = pattern_of(label, numbers);
    if (!pattern)
        return NULL;
    const uint64_t hash = gpm_hash(pattern, strlen(pattern));
    struct family *family = gpm_map_find(&families, hash, numbers);
    const gpm_ref text = family ? 0 : gpm_text_within_limits(pattern);
    if (text && (family = gpm_map_put(&families, hash, numbers)))
        *family = (struct family){.pattern = text, .nodes = GPM_ARRAY_OF(gpm_ref)};
    return family;
}

static bool has_digits(const char *label)
{
    return strpbrk(label, "0123456789");
}

/* This makes the patterns' texts, since the merge needs a node's name to come before the node. */
const char *gpm_fold_label(const char *label)
{
    if (!has_digits(label))
        return label;
    gpm_ref folded = 0;
    pthread_mutex_lock(&lock);
    for (enum numbers numbers = 0; numbers < PATTERNS && !folded; numbers++) {
        const struct family *family = family_of(label, numbers);
        folded = family && family->is_folded ? family->pattern : 0;
    }
    pthread_mutex_unlock(&lock);
    return folded ? gpm_text_at(folded) : label;
}

static void rename_members(struct family *family)
{
    const gpm_ref *nodes = family->nodes.items;
    for (size_t i = 0; i < family->nodes.count; i++)
        GPM_STORE(((struct gpm_node *)gpm_journal_at(nodes[i]))->name, family->pattern);
    gpm_array_clear(&family->nodes);
}

static void add_to_family(struct gpm_node *node, enum numbers numbers)
{
    struct family *family = family_of(gpm_text_at(node->name), numbers);
    gpm_ref *member =
        family && family->pattern < gpm_journal_ref(node) ? gpm_array_add(&family->nodes, 1) : NULL;
    if (!member)
        return;
    *member = gpm_journal_ref(node);
    bool *is_counted = gpm_map_put(&counted_labels, node->name, numbers);
    if (is_counted && !*is_counted) {
        *is_counted = true;
        family->is_folded = ++family->labels > most_labels[numbers];
    }
    if (family->is_folded)
        rename_members(family);
}

void gpm_note_numbered_label(struct gpm_node *node)
{
    if (!has_digits(gpm_text_at(node->name)))
        return;
    pthread_mutex_lock(&lock);
    add_to_family(node, NAMED_IDS);
    add_to_family(node, ALL_NUMBERS);
    pthread_mutex_unlock(&lock);
}
