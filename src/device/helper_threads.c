#include "src/device/helper_threads.h"

#include "src/base/clock.h"
#include "src/base/errno_guard.h"
#include "src/base/thread_clock.h"
#include "src/device/thread_calls.h"
#include "src/journal/journal.h"
#include "src/journal/python_sites.h"
#include "src/record/inferred_parents.h"
#include "src/record/mode.h"

/* The main thread may still be on its way to sleep at a helper's first request. So one look that
 * finds it running is forgiven, and two in a row are not. */
enum { REQUESTS_BETWEEN_LOOKS = 64, DOUBT_IF_RUNNING = 4, FORGIVEN_DOUBT = 4, MOST_DOUBT = 32 };

static bool has_helpers;

/* A thread that waits in a call of its own, as for the GPU, does not wait for a helper. */
static bool is_blocked(const struct gpm_thread *main)
{
    GPM_PRESERVE_ERRNO;
    const struct gpm_node *top = GPM_LOAD(main->top);
    const pid_t id = (pid_t)GPM_LOAD(main->os_id);
    if (!id || top->is_in_call || (top->tag & GPM_TAG_KIND) == GPM_CUDA_API)
        return false;
    const int64_t cpu_ns = gpm_thread_cpu_ns(id);
    return cpu_ns >= 0 && gpm_thread_cpu_ns(id) == cpu_ns;
}

static bool is_in_python(void)
{
    return gpm_python_program() && gpm_python_program()->own_line();
}

static uint64_t calls_of(struct gpm_thread *thread)
{
    return GPM_LOAD(gpm_thread_calls(thread)->counts.calls);
}

static void look_at_main(struct gpm_helper_state *state, struct gpm_thread *main, uint64_t stream)
{
    state->countdown = REQUESTS_BETWEEN_LOOKS;
    state->main_calls = calls_of(main);
    state->shares_stream |=
        state->main_calls && stream == GPM_LOAD(gpm_thread_calls(main)->request.stream);
    /* A helper may call back into Python, but a thread that Python started never leaves it. */
    state->is_native = state->is_native || (state->shares_stream && !is_in_python());
    if (!state->is_native)
        return;
    const bool waits = is_blocked(main);
    state->doubt += waits ? -1 : DOUBT_IF_RUNNING;
    state->doubt = GPM_MIN(GPM_MAX(state->doubt, 0), MOST_DOUBT);
    state->is_helper = waits && state->doubt <= FORGIVEN_DOUBT;
    if (!waits && state->doubt <= FORGIVEN_DOUBT)
        state->countdown = 0;
    if (state->is_helper && !GPM_LOAD(has_helpers))
        GPM_STORE(has_helpers, true);
}

/* False if the thread stays where it is. */
static bool enter_main_range(struct gpm_thread *thread, struct gpm_helper_state *state)
{
    if (!state->is_helper || thread->top != thread->root || thread->lost_pushes ||
        gpm_mode_get() & GPM_MODE_UNMEASURED)
        return false;
    const struct gpm_node *range = GPM_LOAD(gpm_main_thread()->top);
    if (!gpm_tag_has(range->tag, GPM_IS_REGION) || gpm_tag_role(range->tag) != GPM_ROLE_WORK ||
        range->is_in_call || GPM_LOAD(range->opened) <= GPM_OPEN_UNMEASURED)
        return false;
    if (!state->inferred || state->inferred->inferred_parent != gpm_journal_ref(range)) {
        state->inferred = gpm_inferred_node(thread, range);
        state->predicted_child = NULL;
    }
    if (state->inferred)
        gpm_inferred_enter(thread, state->inferred);
    return state->inferred;
}

void gpm_helper_begin_request(struct gpm_thread *thread, uint64_t stream)
{
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    struct gpm_helper_state *state = &calls->helper;
    struct gpm_thread *main = gpm_main_thread();
    calls->request.is_on_main_thread = thread == main;
    if (!main || thread == main)
        return;
    if (state->countdown-- <= 0 || (state->is_helper && calls_of(main) != state->main_calls))
        look_at_main(state, main, stream);
    if (enter_main_range(thread, state) && state->predicted_child)
        thread->predicted_child = state->predicted_child;
}

void gpm_helper_end_request(struct gpm_thread *thread)
{
    struct gpm_thread_calls *calls = gpm_thread_calls(thread);
    if (thread->top != calls->helper.inferred)
        return;
    calls->helper.predicted_child = thread->predicted_child;
    gpm_inferred_leave(thread, calls->request.ticks, 0);
}

void gpm_helper_begin_push(struct gpm_thread *thread)
{
    if (GPM_LOAD(has_helpers))
        enter_main_range(thread, &gpm_thread_calls(thread)->helper);
}

void gpm_helper_end_push(struct gpm_thread *thread)
{
    if (thread->top->tag == GPM_INFERRED) /* there was no room for the child */
        gpm_inferred_leave(thread, gpm_clock_ticks(), 0);
}
