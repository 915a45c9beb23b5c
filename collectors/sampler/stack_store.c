#include "collectors/sampler/stack_store.h"

#include "collectors/sampler/activity.h"
#include "collectors/sampler/entry_table.h"
#include "collectors/sampler/python/function_table.h"
#include "collectors/sampler/python/mixed_stack.h"
#include "collectors/sampler/state.h"
#include "src/base/module_table.h"
#include "src/format/limits.h"
#include "src/journal/call_sites.h"
#include "src/journal/strings.h"
#include "src/runtime/link_anchor.h"

/* The last RESERVED entries of each table are kept for (overflow) and (unknown callers). */
enum { RESERVED = 4096, FRAMES_WITH_LINES = GPM_MAX_FRAMES / 4 * 3 };

static struct gpm_entry_table frames = GPM_ENTRY_TABLE(GPM_RECORD_FRAMES, struct gpm_frame_entry);
static struct gpm_entry_table samples =
    GPM_ENTRY_TABLE(GPM_RECORD_SAMPLES, struct gpm_sample_entry);

static uint32_t labelled_frame(uint32_t parent, gpm_ref label, uint32_t limit)
{
    return gpm_entry_number(&frames, &(struct gpm_frame_entry){.parent = parent, .code = label},
                            limit);
}

static uint32_t overflow_frame(uint32_t parent)
{
    const gpm_ref label = gpm_text(GPM_OVERFLOW_LABEL);
    const uint32_t frame = labelled_frame(parent, label, GPM_MAX_FRAMES - 1);
    gpm_status_drop(&gpm_sampler_status, 1,
                    "too many distinct stacks; the rest end in " GPM_OVERFLOW_LABEL);
    return frame ? frame : labelled_frame(0, label, GPM_MAX_FRAMES);
}

static uint32_t python_frame(uint32_t parent, const struct gpm_frame *frame, bool is_innermost)
{
    const uint32_t limit = GPM_MAX_FRAMES - RESERVED;
    struct gpm_frame_entry entry = {.parent = parent,
                                    .code =
                                        gpm_python_function_record(frame->code - GPM_MAX_MODULES),
                                    .offset = frame->offset};
    const uint32_t number =
        gpm_entry_number(&frames, &entry, is_innermost ? FRAMES_WITH_LINES : limit);
    entry.offset = 0;
    return number ? number : gpm_entry_number(&frames, &entry, limit);
}

/* 0 past the limit. */
static uint32_t child_frame(uint32_t parent, const struct gpm_frame *frame, bool is_innermost)
{
    const uint32_t limit = GPM_MAX_FRAMES - RESERVED;
    if (!frame->code)
        return labelled_frame(parent, gpm_text("(generated code)"), limit);
    if (gpm_frame_is_python(frame))
        return python_frame(parent, frame, is_innermost);
    struct gpm_frame_entry entry = {parent, gpm_module_record(frame->code), frame->offset,
                                    frame->function};
    if (!frame->function)
        return gpm_entry_number(&frames, &entry, limit);
    if (gpm_code_module(frame->code)->base + frame->function == (uintptr_t)gpm_program_main())
        entry.function |= GPM_MAIN_FUNCTION;
    /* Nobody reads the C library's lines. */
    const uint32_t number =
        gpm_frame_is_in_c_library(frame)
            ? 0
            : gpm_entry_number(&frames, &entry, is_innermost ? FRAMES_WITH_LINES : limit);
    entry.offset = GPM_WHOLE_FUNCTION | frame->function;
    return number ? number : gpm_entry_number(&frames, &entry, limit);
}

static uint32_t add_frames(const struct gpm_backtrace *stack, struct gpm_verdict verdict)
{
    uint32_t last = 0;
    if (stack->unwound == GPM_UNWOUND_PARTLY)
        last = labelled_frame(0, gpm_text("(unknown callers)"), GPM_MAX_FRAMES - 1);
    for (size_t i = stack->count; i-- > verdict.hidden_frames;) {
        if (gpm_frame_passes_through(&stack->frames[i]))
            continue;
        const uint32_t child = child_frame(last, &stack->frames[i], i == 0);
        if (!child)
            return overflow_frame(last);
        last = child;
    }
    const uint32_t innermost =
        verdict.label ? labelled_frame(last, verdict.label, GPM_MAX_FRAMES - RESERVED) : last;
    return innermost ? innermost : overflow_frame(last);
}

struct gpm_sample_key gpm_store_stack(const struct gpm_sample *sample, bool is_main_thread)
{
    const struct gpm_verdict verdict = gpm_sample_judge(sample);
    return (struct gpm_sample_key){.frame = add_frames(&sample->stack, verdict),
                                   .node = sample->node,
                                   .activity = (uint8_t)verdict.activity,
                                   .unwound = (uint8_t)sample->stack.unwound,
                                   .is_blocked = (uint8_t)sample->is_blocked,
                                   .is_main_thread = is_main_thread};
}

uint32_t gpm_store_sample(struct gpm_sample_key key, int64_t time_ns)
{
    struct gpm_sample_entry wanted = {.key = key};
    uint32_t number = gpm_entry_number(&samples, &wanted, GPM_MAX_SAMPLE_ENTRIES - RESERVED);
    if (!number) {
        wanted.key.frame = overflow_frame(0);
        number = gpm_entry_number(&samples, &wanted, GPM_MAX_SAMPLE_ENTRIES - RESERVED / 16);
    }
    if (!number) {
        wanted.key.node = 0;
        number = gpm_entry_number(&samples, &wanted, GPM_MAX_SAMPLE_ENTRIES);
    }
    if (number) {
        struct gpm_sample_entry *entry = gpm_entry_at(&samples, number);
        GPM_STORE(entry->time_ns, entry->time_ns + time_ns);
        GPM_STORE(entry->count, entry->count + 1);
    }
    return number;
}
