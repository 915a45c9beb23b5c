#include "writers/samples/frames.h"

#include "src/base/path.h"
#include "src/format/journal_layout.h"
#include "src/format/limits.h"
#include "writers/fatal.h"
#include "writers/symbols/symbols.h"

#include <stdio.h>
#include <string.h>

struct received_frame {
    struct gpm_sent_frame sent;
    int64_t row; /* of /frames, plus 1; 0 until it is needed */
};

/* An instruction's part of `positions`, which are rows of /frames but for their parent. */
struct span {
    size_t first, count;
};

void gpm_frames_init(struct gpm_frames *frames, struct gpm_name_tables *names)
{
    *frames = (struct gpm_frames){.names = names,
                                  .sent = GPM_ARRAY_OF(struct received_frame),
                                  .positions = GPM_ARRAY_OF(struct gpm_frames_row),
                                  .instructions = GPM_MAP_OF(struct span),
                                  .functions = GPM_MAP_OF(int64_t),
                                  .frames = GPM_MAP_OF(int64_t)};
}

void gpm_frames_receive(struct gpm_frames *frames, const struct gpm_sent_frame *frame)
{
    if (frame->number > GPM_MAX_FRAMES || frame->parent >= frame->number)
        gpm_fail("the merge sent a frame that makes no sense");
    if (frame->number >= frames->sent.count)
        gpm_or_fail(gpm_array_add(&frames->sent, frame->number + 1 - frames->sent.count));
    *(struct received_frame *)gpm_array_at(&frames->sent, frame->number) =
        (struct received_frame){.sent = *frame};
}

/* Two values of 32 bits, each of which may be -1, as a word that is never 0. */
static uint64_t pair(int64_t high, int64_t low)
{
    return (uint64_t)(high + 2) << 32 | (uint32_t)low;
}

static int64_t intern_row(struct gpm_map *index, uint64_t a, uint64_t b, struct gpm_array *rows,
                          const void *row)
{
    int64_t *number = gpm_or_fail(gpm_map_put(index, a, b));
    if (!*number) {
        memcpy(gpm_or_fail(gpm_array_add(rows, 1)), row, rows->item_size);
        *number = (int64_t)rows->count;
    }
    return *number - 1;
}

static void add_position(struct gpm_frames *frames, struct gpm_functions_row function,
                         struct gpm_frames_row position)
{
    position.function = intern_row(&frames->functions, pair(function.name, function.module),
                                   pair(function.kind, function.first_line),
                                   &frames->names->held[GPM_TABLE_functions], &function);
    *(struct gpm_frames_row *)gpm_or_fail(gpm_array_add(&frames->positions, 1)) = position;
}

/* A function with no symbol goes by the offset at which it starts. */
static int64_t name_by_offset(struct gpm_name_tables *names, const struct gpm_sent_frame *frame)
{
    char name[300];
    if (frame->function & GPM_MAIN_FUNCTION)
        return gpm_names_intern(names, "main");
    snprintf(name, sizeof name, frame->function ? "%.255s+0x%x" : "%.255s",
             basename(gpm_names_text(names, frame->module)), frame->function);
    return gpm_names_intern(names, name);
}

bool gpm_function_has_symbol(const struct gpm_name_tables *names, int64_t function)
{
    const struct gpm_functions_row *row = gpm_names_function(names, function);
    const char *name = gpm_names_text(names, row->name);
    return !strstr(name, "+0x") && (row->kind != GPM_NATIVE || !strstr(name, ".so"));
}

/* What the compiler's own headers inline, such as operator[] or _mm256_add_pd, is part of the line
 * that uses it. */
static bool is_from_compiler_header(const struct gpm_name_tables *names, int64_t file)
{
    const char *path = gpm_names_text(names, file);
    return strstr(path, "/include/c++/") || strstr(path, "/lib/gcc/") ||
           strstr(path, "/lib/clang/");
}

/* The C library's headers redirect a call of fprintf to __fprintf_chk, and of fscanf to
 * __isoc99_fscanf. */
static int64_t name_in_source(struct gpm_name_tables *names, int64_t symbol)
{
    const char *name = gpm_names_text(names, symbol);
    const size_t length = strlen(name), standard = strlen("__isoc99_"), check = strlen("_chk");
    if (strncmp(name, "__isoc", strlen("__isoc")) == 0 && length > standard)
        return gpm_names_intern(names, name + standard);
    if (strncmp(name, "__", 2) != 0 || length <= 2 + check ||
        strcmp(name + length - check, "_chk") != 0)
        return symbol;
    char plain[64];
    snprintf(plain, sizeof plain, "%.*s", (int)(length - 2 - check), name + 2);
    return gpm_names_intern(names, plain);
}

/* NVIDIA's static libraries name their inner functions by a hash, such as
 * libcudart_static_5449a5... Those are a runtime library's, so that the API function above them
 * gets their time. */
static bool is_hashed_name(const char *name)
{
    enum { HASH_DIGITS = 40 };
    const char *end = strrchr(name, '_');
    return end && strstr(name, "_static_") && strlen(end + 1) == HASH_DIGITS &&
           strspn(end + 1, "0123456789abcdef") == HASH_DIGITS;
}

static void add_native_positions(struct gpm_frames *frames, const struct gpm_sent_frame *frame)
{
    struct gpm_name_tables *names = frames->names;
    struct gpm_source_position found[GPM_MAX_INLINED];
    const char *module = gpm_names_text(names, frame->module);
    enum gpm_code kind = gpm_is_c_library(module)         ? GPM_C_LIBRARY
                         : gpm_is_runtime_library(module) ? GPM_RUNTIME_LIBRARY
                                                          : GPM_NATIVE;
    const struct gpm_code_address address = {frame->module, frame->build_id,
                                             frame->offset & ~GPM_WHOLE_FUNCTION};
    size_t count = gpm_resolve_address(names, address, found);
    if (frame->offset & GPM_WHOLE_FUNCTION) {
        count = 1;
        found->line = GPM_UNKNOWN;
    }
    if (found->function < 0)
        found->function = name_by_offset(names, frame);
    else if (kind == GPM_C_LIBRARY)
        found->function = name_in_source(names, found->function);
    else if (is_hashed_name(gpm_names_text(names, found->function)))
        kind = GPM_RUNTIME_LIBRARY;
    for (size_t i = 0; i < count; i++)
        if (!i || (found[i].function >= 0 && !is_from_compiler_header(names, found[i].file)))
            add_position(frames,
                         GPM_FILE_ROW(functions, .name = found[i].function, .module = frame->module,
                                      .kind = kind),
                         GPM_FILE_ROW(frames, .file = found[i].file, .line = found[i].line,
                                      .is_inlined = i > 0));
}

static void add_python_position(struct gpm_frames *frames, const struct gpm_sent_frame *frame)
{
    add_position(
        frames,
        GPM_FILE_ROW(functions, .name = frame->name, .module = frame->module, .kind = GPM_PYTHON,
                     .first_line = frame->function ? (int64_t)frame->function : GPM_UNKNOWN),
        GPM_FILE_ROW(frames, .file = frame->module,
                     .line = frame->offset ? (int64_t)frame->offset : GPM_UNKNOWN,
                     .is_inlined = 0));
}

static struct span positions_of(struct gpm_frames *frames, const struct gpm_sent_frame *frame)
{
    struct span *span = gpm_or_fail(gpm_map_put(
        &frames->instructions, pair(frame->module, frame->name),
        pair(frame->name < 0 ? frame->build_id : (int32_t)frame->function, frame->offset)));
    if (span->count)
        return *span;
    span->first = frames->positions.count;
    if (frame->name < 0 && frame->module >= 0) {
        add_native_positions(frames, frame);
    } else if (frame->module >= 0) {
        add_python_position(frames, frame);
    } else {
        const int64_t name =
            frame->name < 0 ? gpm_names_intern(frames->names, "(unknown)") : frame->name;
        add_position(frames, GPM_FILE_ROW(functions, .name = name, .kind = GPM_LABEL),
                     GPM_FILE_ROW(frames, .line = GPM_UNKNOWN, .is_inlined = 0));
    }
    span->count = frames->positions.count - span->first;
    return *span;
}

/* Its depth is bounded, as the parents' numbers fall. */
int64_t gpm_frames_row(struct gpm_frames *frames, int64_t number)
{
    if (number <= 0 || (size_t)number >= frames->sent.count)
        return GPM_UNKNOWN;
    struct received_frame *frame = gpm_array_at(&frames->sent, (size_t)number);
    if (frame->row)
        return frame->row - 1;
    int64_t parent = gpm_frames_row(frames, frame->sent.parent);
    const struct span span = positions_of(frames, &frame->sent);
    for (size_t i = span.first; i < span.first + span.count; i++) {
        struct gpm_frames_row row = *(struct gpm_frames_row *)gpm_array_at(&frames->positions, i);
        row.parent = parent;
        parent = intern_row(&frames->frames, pair(row.parent, row.function),
                            pair(row.file, row.line), &frames->names->held[GPM_TABLE_frames], &row);
    }
    frame->row = parent + 1;
    return parent;
}
