#include "collectors/sampler/capture.h"

#include "collectors/sampler/cpu_timer.h"
#include "collectors/sampler/io_paths.h"
#include "collectors/sampler/proc_files.h"
#include "collectors/sampler/python/mixed_stack.h"
#include "src/base/clock.h"
#include "src/journal/journal.h"
#include "src/record/mode.h"

#include <stdlib.h>
#include <string.h>

static void capture(const struct gpm_sampled_thread *thread, struct gpm_memory *memory,
                    struct gpm_memory *search_memory, struct gpm_registers registers,
                    struct gpm_sample *sample)
{
    const struct gpm_thread *recorder = GPM_LOAD(*thread->recorder);
    const struct gpm_node *top = recorder ? GPM_LOAD(recorder->top) : NULL;
    sample->ticks = gpm_clock_ticks();
    sample->root = top ? gpm_journal_ref(recorder->root) : 0;
    sample->node = top && top != recorder->root ? gpm_journal_ref(top) : 0;
    gpm_unwind(memory, search_memory, registers, &sample->stack);
    gpm_python_mix_frames(thread, memory, &sample->stack);
}

void gpm_capture_running(int64_t time_ns, const ucontext_t *context)
{
    struct gpm_sampled_thread *thread = gpm_this_sampled_thread;
    if (!thread || gpm_mode_get() & GPM_MODE_UNMEASURED)
        return;
    struct gpm_sample *sample = gpm_buffer_begin(&thread->buffer, time_ns);
    if (!sample)
        return;
    struct gpm_memory memory = {0}, copying = {.copies = thread->page_copies};
    sample->is_blocked = false;
    sample->io_ticket = gpm_io_ticket(gpm_context_system_call_argument(&memory, context), false);
    capture(thread, &memory, &copying, gpm_context_registers(&memory, (uintptr_t)context), sample);
    gpm_buffer_commit(&thread->buffer, sample);
}

/* Whether the thread has read from storage since this was last asked. That tells a page fault on a
 * mapped file from one on CUDA's unified memory. */
static bool has_read_storage(const struct gpm_sampled_thread *thread)
{
    static int64_t bytes[GPM_MAX_SAMPLED_THREADS];
    char text[256];
    gpm_read_thread_file(thread->id, "io", text, sizeof text);
    const int64_t before = bytes[thread->number];
    bytes[thread->number] = gpm_number_after(text, "\nread_bytes:");
    return bytes[thread->number] > 0 && bytes[thread->number] != before;
}

/* The file /proc/self/task/ID/syscall holds "running"; or the system call's number and six
 * arguments, or -1 as in a page fault, and then the stack pointer and the program counter. */
bool gpm_capture_blocked(const struct gpm_sampled_thread *thread, struct gpm_sample *sample)
{
    static _Alignas(uintptr_t) unsigned char copies[GPM_MEMORY_PAGES][GPM_MEMORY_PAGE_BYTES];
    const int64_t cpu_ns = gpm_thread_cpu_ns(thread->id);
    char text[256], *at = text;
    uintptr_t words[9];
    size_t count = 0;
    gpm_read_thread_file(thread->id, "syscall", text, sizeof text);
    for (char *end; count < GPM_COUNT(words); at = end, count++) {
        words[count] = strtoull(at, &end, 0);
        if (end == at)
            break;
    }
    if (count < 3)
        return false;
    struct gpm_memory memory = {.copies = copies};
    sample->is_blocked = true;
    if (count == GPM_COUNT(words))
        sample->io_ticket = gpm_io_ticket((int32_t)words[1], true);
    else
        sample->io_ticket = has_read_storage(thread) ? GPM_PAGE_FAULT : GPM_NO_FILE;
    capture(thread, &memory, &memory,
            (struct gpm_registers){.pc = words[count - 1], .sp = words[count - 2]}, sample);
    return gpm_thread_cpu_ns(thread->id) == cpu_ns;
}
