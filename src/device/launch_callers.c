#include "src/device/launch_callers.h"

#include "src/base/errno_guard.h"
#include "src/device/thread_calls.h"
#include "src/journal/call_sites.h"
#include "src/journal/journal.h"
#include "src/journal/python_sites.h"
#include "src/journal/shared_rows.h"

/* The process's first samples come densely, so that a short run has enough. */
enum {
    EARLY_SAMPLES = 2000,
    EARLY_GROWTH = 32, /* a stretch has at most one launch for so many that came before it */
    LATE_GROWTH = 2,
    FIRST_STRETCH_NS = 100000,
    LAST_STRETCH_NS = 10000000,
    MOST_STRETCH_LAUNCHES = 1 << 20,
    WEIGHT_SHIFT = 32, /* in a cookie, above the row */
};

static int64_t samples;

static int64_t next_stretch_size(const struct gpm_node *kernel, int64_t taken)
{
    const bool is_early = taken < EARLY_SAMPLES;
    const int64_t stretch_ns =
        is_early ? FIRST_STRETCH_NS + taken * (LAST_STRETCH_NS / EARLY_SAMPLES) : LAST_STRETCH_NS;
    const int64_t typical_ns = GPM_LOAD(kernel->callers.typical_ns);
    int64_t size = kernel->untimed / (is_early ? EARLY_GROWTH : LATE_GROWTH);
    if (typical_ns)
        size = GPM_MIN(size, stretch_ns / typical_ns);
    return GPM_MIN(size + 1, MOST_STRETCH_LAUNCHES);
}

static void begin_stretch(struct gpm_thread *thread, struct gpm_node *kernel)
{
    const int64_t first = GPM_MAX(kernel->callers.stretch_end, kernel->untimed + 1);
    const int64_t size = next_stretch_size(kernel, GPM_ADD(samples, 1));
    kernel->callers.stretch_size = size;
    kernel->callers.stretch_end = first + size;
    kernel->next_caller_sample = first + gpm_thread_random(thread, (int32_t)size);
}

/* The main thread makes a driver call between any two turns of a helper, as a rule, so its line is
 * read once for each turn. */
static uint64_t line_of_main_thread(struct gpm_thread_calls *calls)
{
    if (!calls->main_line || calls->main_line_calls != calls->helper.main_calls) {
        calls->main_line = gpm_python_program()->line_of(gpm_main_thread()->handle);
        calls->main_line_calls = calls->helper.main_calls;
    }
    return calls->main_line;
}

void gpm_launch_caller_sample(struct gpm_thread *thread, struct gpm_node *kernel)
{
    if (!gpm_python_program()) {
        kernel->next_caller_sample = INT64_MAX;
        return;
    }
    GPM_PRESERVE_ERRNO;
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    const int64_t weight = GPM_MAX(kernel->callers.stretch_size, 1);
    begin_stretch(thread, kernel);
    uint64_t line = gpm_python_program()->own_line();
    const bool is_inferred = !line && calls->helper.is_helper;
    if (is_inferred)
        line = line_of_main_thread(calls);
    struct gpm_launch_callers_row *row =
        gpm_row_shared(GPM_TABLE_launch_callers,
                       &GPM_ROW(launch_callers, .node = gpm_journal_ref(kernel),
                                .caller = gpm_site((const void *)line), .inferred = is_inferred));
    if (!row)
        return;
    GPM_ADD(row->samples, 1);
    GPM_ADD(row->launches, weight);
    if (calls->request.cookie) /* another collector is told of its time */
        return;
    calls->request.cookie =
        GPM_CALLER_COOKIE | (uint64_t)weight << WEIGHT_SHIFT | gpm_journal_ref(row);
    calls->must_measure_next = true;
}

void gpm_launch_caller_add_time(uint64_t cookie, gpm_ref kernel, struct gpm_interval ticks)
{
    struct gpm_launch_callers_row *row = gpm_journal_at((gpm_ref)cookie);
    struct gpm_node *node = gpm_journal_at(kernel);
    const int64_t weight = (int64_t)((cookie & ~GPM_CALLER_COOKIE) >> WEIGHT_SHIFT);
    const uint64_t length = ticks.end > ticks.start ? ticks.end - ticks.start : 0;
    const int64_t ns = (int64_t)((double)length * gpm_tick_ns(gpm_journal_header())) + 1;
    GPM_ADD(row->time_ns, weight * ns);
    const int64_t typical_ns = node->callers.typical_ns;
    GPM_STORE(node->callers.typical_ns, typical_ns ? (7 * typical_ns + ns) / 8 : ns);
}
