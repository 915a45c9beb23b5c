#include "writers/blame/polling.h"

#include "writers/blame/causes.h"
#include "writers/samples/charged_frame.h"
#include "writers/samples/frames.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_LOOPS = 16, LEAST_POLLS = 10, LINES_OF_A_LOOP = 4, CALLS_TO_A_SLEEP = 3 };
/* A loop that takes longer than this between its polls does some work there. */
static const double native_turn_ns = 100, python_turn_ns = 1000;

struct loop {
    const struct gpm_sites_row *site;
    double running_ns; /* how much more of the running samples it can claim */
};

static bool is_in_loop(const struct gpm_name_tables *names, const struct loop *loop, int64_t number)
{
    const struct gpm_frames_row *frame = gpm_names_frame(names, number);
    return gpm_names_function(names, frame->function)->name == loop->site->function &&
           (frame->line < 0 || loop->site->line < 0 ||
            llabs(frame->line - loop->site->line) <= LINES_OF_A_LOOP);
}

/* The site of a call that a Python package makes is in the package's caller, however far up. */
static bool is_in_package_under(const struct gpm_name_tables *names, const struct loop *loop,
                                int64_t number)
{
    while (loop->site->offset < 0 && number >= 0 && !is_in_loop(names, loop, number)) {
        const struct gpm_frames_row *frame = gpm_names_frame(names, number);
        const struct gpm_functions_row *function = gpm_names_function(names, frame->function);
        if (function->kind == GPM_PYTHON &&
            !gpm_is_python_library(gpm_names_text(names, function->module)))
            return false;
        number = frame->parent;
    }
    return loop->site->offset < 0 && number >= 0;
}

/* The part of a sample that belongs to the loop: it sleeps there, or spins. */
static double claim(const struct gpm_name_tables *names, struct loop *loop,
                    const struct gpm_samples_row *sample)
{
    int64_t frame = gpm_charge_of(names, sample->frame).frame;
    if (sample->activity == GPM_IDLE || sample->activity == GPM_AWAITING_THREADS) {
        if (is_in_package_under(names, loop, frame))
            return (double)sample->time_ns;
        for (int calls = 0; calls < CALLS_TO_A_SLEEP && frame >= 0; calls++) {
            if (is_in_loop(names, loop, frame))
                return (double)sample->time_ns;
            frame = gpm_names_frame(names, frame)->parent;
        }
        return 0;
    }
    if (sample->activity == GPM_DOING_IO || !is_in_loop(names, loop, frame))
        return 0;
    const double ns = fmin((double)sample->time_ns, loop->running_ns);
    loop->running_ns -= ns;
    return ns;
}

static size_t find_loops(const struct gpm_rank_rows *rows, struct loop loops[MAX_LOOPS],
                         int64_t *busiest)
{
    size_t count = 0;
    int64_t most = 0;
    for (size_t i = 0; i < rows->timings.count; i++) {
        const struct gpm_timings_row *timing = gpm_array_at(&rows->timings, i);
        const struct gpm_nodes_row *node = gpm_names_node(rows->names, timing->node);
        if (node->role != GPM_ROLE_POLL || timing->count < LEAST_POLLS || node->site < 0)
            continue;
        const struct gpm_sites_row *site = gpm_names_site(rows->names, node->site);
        const double turn_ns = site->offset < 0 ? python_turn_ns : native_turn_ns;
        if (timing->main_ns > 0 && site->function >= 0 && count < MAX_LOOPS)
            loops[count++] = (struct loop){site, (double)timing->count * turn_ns};
        if (timing->count > most) {
            most = timing->count;
            *busiest = timing->node;
        }
    }
    return count;
}

/* Whether another thread does the rank's communication, so that the main one waits when it sleeps.
 */
static bool has_messenger_thread(const struct gpm_rank_rows *rows)
{
    double main_ns = 0, other_ns = 0;
    for (size_t i = 0; i < rows->timings.count; i++) {
        const struct gpm_timings_row *timing = gpm_array_at(&rows->timings, i);
        if (gpm_names_node(rows->names, timing->node)->role == GPM_ROLE_POLL &&
            timing->main_ns >= 0 && timing->count >= LEAST_POLLS) {
            main_ns += (double)timing->main_ns;
            other_ns += (double)timing->total_ns - (double)timing->main_ns;
        }
    }
    return other_ns > main_ns;
}

struct gpm_polling gpm_take_polling(struct gpm_rank_rows *rows)
{
    struct gpm_polling polling = {.node = GPM_UNKNOWN};
    struct loop loops[MAX_LOOPS];
    const size_t count = find_loops(rows, loops, &polling.node);
    const bool sleeps_for_messenger = has_messenger_thread(rows);
    for (size_t i = 0; polling.node >= 0 && i < rows->samples.count; i++) {
        struct gpm_samples_row *sample = gpm_array_at(&rows->samples, i);
        if (sample->node >= 0 && gpm_names_node(rows->names, sample->node)->kind == GPM_MPI)
            continue;
        double ns =
            sleeps_for_messenger && sample->activity == GPM_IDLE ? (double)sample->time_ns : 0;
        for (size_t loop = 0; loop < count && ns <= 0; loop++)
            ns = claim(rows->names, &loops[loop], sample);
        sample->time_ns -= (int64_t)ns;
        polling.ns += ns;
    }
    return polling;
}
