#include "collectors/sampler/python/code_object.h"

#include "collectors/sampler/python/function_table.h"
#include "collectors/sampler/python/line_table.h"
#include "src/base/scramble.h"

/* In PyASCIIObject: where its state is, and the bits of that. */
enum { STRING_STATE = 32, WIDTH_SHIFT = 2, IS_COMPACT = 0x20, IS_ASCII = 0x40 };
enum { NAME_BYTES = 256, FILE_BYTES = 1024, CACHE_BITS = 12 };

struct string {
    uintptr_t data;
    size_t length, width; /* in characters; and the bytes of each, 0 if it is no string */
};

/* An entry's two words are written with no lock. One that mixes two writes matches no key. */
static struct cache_entry {
    uint64_t key_xor_position, position;
} cache[1 << CACHE_BITS];

GPM_HOT struct string string_in(const struct gpm_python *python, struct gpm_memory *memory,
                                uintptr_t member)
{
    const uintptr_t object = gpm_python_word(memory, member);
    const uintptr_t state = gpm_python_word(memory, object + STRING_STATE);
    const size_t width = state >> WIDTH_SHIFT & 7;
    uintptr_t data = object + python->at.compact_data;
    if (!(state & IS_COMPACT))
        data = gpm_python_word(memory, data);
    else if (state & IS_ASCII)
        data = object + python->at.ascii_data;
    if (width != 1 && width != 2 && width != 4)
        return (struct string){0};
    return (struct string){data, gpm_python_word(memory, object + GPM_PY_OBJECT_SIZE), width};
}

/* Python keeps a byte of a path that is not UTF-8 as a lone surrogate. */
static char *put_utf8(char *at, uint32_t character)
{
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *at = (char)character;
        return at + 1;
    }
    unsigned more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *at++ = (char)(0xff80 >> more | character >> 6 * more);
    while (more--)
        *at++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return at;
}

/* What does not fit is cut off. */
static void copy_string(struct gpm_memory *memory, struct string string, char *text, size_t size)
{
    const char *last = text + size - sizeof(uint32_t);
    for (size_t i = 0; i < string.length && text < last; i++) {
        const uintptr_t bytes = gpm_python_bytes(memory, string.data + i * string.width);
        text = put_utf8(text, (uint32_t)(bytes & ((UINT64_C(1) << 8 * string.width) - 1)));
    }
    *text = '\0';
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * GPM_SCRAMBLE;
    return hash ^ hash >> 32;
}

/* Names and paths differ most at their ends. */
GPM_HOT uint64_t mix_end_of_string(uint64_t hash, struct gpm_memory *memory, struct string string)
{
    enum { MOST_BYTES = 64 };
    const size_t size = string.length * string.width;
    for (size_t at = (size - GPM_MIN(size, (size_t)MOST_BYTES)) / 8 * 8; at < size; at += 8) {
        const size_t unused_bytes = 8 - GPM_MIN(size - at, (size_t)8);
        /* No product waits for the one before, since this is on the path of each mpi4py call. */
        const uint64_t word = gpm_python_word(memory, string.data + at) << 8 * unused_bytes;
        const unsigned __int128 product = (unsigned __int128)word * (GPM_SCRAMBLE * (at + 1));
        hash += (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return mix(hash, size);
}

/* A new code object often gets the address of one that was freed, and so do its members. From 3.12
 * on each has a serial number. Before, its texts must tell. */
GPM_HOT uint64_t fingerprint(const struct gpm_python *python, struct gpm_memory *memory,
                             uintptr_t code)
{
    const struct gpm_python_layout *at = &python->at;
    const uint32_t serial =
        at->code_version ? (uint32_t)gpm_python_bytes(memory, code + at->code_version) : 0;
    uint64_t hash = mix(mix(0, code), gpm_python_word(memory, code + at->code_line_table));
    hash = mix(hash, gpm_python_bytes(memory, code + at->code_first_line) << 32 | serial);
    if (serial)
        return hash;
    hash = mix_end_of_string(hash, memory, string_in(python, memory, code + at->code_name));
    return mix_end_of_string(hash, memory, string_in(python, memory, code + at->code_file));
}

GPM_COLD bool read_position(const struct gpm_python *python, struct gpm_memory *memory,
                            uintptr_t code, uint32_t instruction,
                            struct gpm_python_position *position)
{
    const struct gpm_python_layout *at = &python->at;
    const struct string name = string_in(python, memory, code + at->code_name);
    const struct string file = string_in(python, memory, code + at->code_file);
    if (!name.width || !file.width)
        return false;
    char name_text[NAME_BYTES], file_text[FILE_BYTES];
    copy_string(memory, name, name_text, sizeof name_text);
    copy_string(memory, file, file_text, sizeof file_text);
    const uint32_t first_line = (uint32_t)gpm_python_bytes(memory, code + at->code_first_line);
    const uintptr_t table = gpm_python_word(memory, code + at->code_line_table);
    position->function = gpm_python_function(name_text, file_text, first_line);
    position->line = position->function ? gpm_python_line(at->minor_version, memory, table,
                                                          first_line, instruction)
                                        : 0;
    return true;
}

bool gpm_python_position(const struct gpm_python *python, struct gpm_memory *memory, uintptr_t code,
                         uint32_t instruction, struct gpm_python_position *position)
{
    /* The second copy of the inlined function tests `memory` at no word. */
    const uint64_t key = mix(
        memory ? fingerprint(python, memory, code) : fingerprint(python, NULL, code), instruction);
    struct cache_entry *entry = &cache[key >> (64 - CACHE_BITS)];
    uint64_t packed = GPM_LOAD(entry->position);
    if ((GPM_LOAD(entry->key_xor_position) ^ packed) == key) {
        *position = (struct gpm_python_position){(uint32_t)(packed >> 32), (uint32_t)packed};
        return true;
    }
    if (!read_position(python, memory, code, instruction, position))
        return false;
    packed = (uint64_t)position->function << 32 | position->line;
    GPM_STORE(entry->position, packed);
    GPM_STORE(entry->key_xor_position, key ^ packed);
    return true;
}
