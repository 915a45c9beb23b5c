#include "writers/blame/rank_summaries.h"

#include "writers/blame/polling.h"
#include "writers/fatal.h"

#include <math.h>
#include <stdlib.h>

/* Explaining a rank's waits takes time in the square of what is kept of it. */
enum { KEPT_IN_ALL = 1 << 20, LEAST_KEPT = 8, MOST_KEPT = 512 };
/* Time asleep is measured, and only placed by samples, so it is about as exact as this. */
static const double blocked_sample_ns = 10e6;

void gpm_summaries_init(struct gpm_rank_summaries *summaries, const struct gpm_name_tables *names)
{
    *summaries = (struct gpm_rank_summaries){
        .names = names,
        .ranks = gpm_or_fail(calloc(names->run.ranks + 1, sizeof *summaries->ranks)),
        .waits = GPM_ARRAY_OF(struct gpm_kept_wait),
        .times = GPM_ARRAY_OF(struct gpm_kept_time),
        .role_times = GPM_MAP_OF(double)};
    gpm_causes_init(&summaries->causes, names);
    gpm_roles_init(&summaries->roles);
}

static size_t most_kept(const struct gpm_rank_summaries *summaries)
{
    const size_t share = KEPT_IN_ALL / summaries->names->run.ranks;
    return GPM_MIN(GPM_MAX(share, (size_t)LEAST_KEPT), (size_t)MOST_KEPT);
}

static void keep_wait(struct gpm_rank_summaries *summaries, struct gpm_kept_wait wait)
{
    if (wait.waiting_ns > 0 || wait.peer == GPM_LAST_MEMBER)
        *(struct gpm_kept_wait *)gpm_or_fail(gpm_array_add(&summaries->waits, 1)) = wait;
}

static void divide_among_peers(struct gpm_rank_summaries *summaries,
                               const struct gpm_rank_rows *rows, int64_t node, double waiting_ns)
{
    size_t first;
    const size_t count = gpm_rows_of_node(&rows->peer_waits, node, &first);
    const struct gpm_peer_waits_row *peers = count ? gpm_array_at(&rows->peer_waits, first) : NULL;
    double all_ns = 0;
    for (size_t i = 0; i < count; i++)
        all_ns += (double)peers[i].total_ns;
    for (size_t i = 0; i < count && all_ns > 0; i++) {
        const int64_t peer = peers[i].peer;
        const bool is_another =
            peer >= 0 && peer < rows->names->run.ranks && peer != rows->rank.rank;
        keep_wait(summaries,
                  (struct gpm_kept_wait){
                      (int32_t)node, is_another ? (int32_t)peer : GPM_UNKNOWN,
                      .waiting_ns = (float)(waiting_ns * (double)peers[i].total_ns / all_ns)});
    }
    if (all_ns <= 0)
        keep_wait(summaries, (struct gpm_kept_wait){(int32_t)node, GPM_UNKNOWN,
                                                    .waiting_ns = (float)waiting_ns});
}

static void book_time(struct gpm_rank_summary *rank, double total_ns, double waiting_ns,
                      double small_part)
{
    rank->waiting_ns += waiting_ns;
    rank->latency_ns += (total_ns - waiting_ns) * small_part;
    rank->transfer_ns += (total_ns - waiting_ns) * (1 - small_part);
}

/* Only the main thread's calls, and a GPU's, hold the rank up. */
static void add_calls(struct gpm_rank_summaries *summaries, struct gpm_rank_summary *rank,
                      const struct gpm_rank_rows *rows, const struct gpm_timings_row *timing,
                      const struct gpm_rank_calls *calls)
{
    const struct gpm_nodes_row *node = gpm_names_node(rows->names, timing->node);
    const bool is_on_gpu = gpm_kind_has(node->kind, GPM_ON_GPU);
    if (calls->total_ns <= 0 || (!is_on_gpu && timing->main_ns <= 0))
        return;
    const double main_part = is_on_gpu ? 1 : fmin((double)timing->main_ns / calls->total_ns, 1);
    if (node->operation == GPM_OP_ALL_TO_ALL || is_on_gpu) {
        keep_wait(summaries, (struct gpm_kept_wait){(int32_t)timing->node, GPM_LAST_MEMBER,
                                                    (float)calls->waiting_ns, (float)calls->calls,
                                                    (float)calls->total_ns,
                                                    (float)calls->small_part, (float)main_part});
        return;
    }
    book_time(rank, calls->total_ns * main_part, calls->waiting_ns * main_part, calls->small_part);
    divide_among_peers(summaries, rows, timing->node, calls->waiting_ns * main_part);
}

static int by_longest_wait(const void *a, const void *b)
{
    const struct gpm_kept_wait *x = a, *y = b;
    const float first = fmaxf(x->waiting_ns, x->total_ns),
                second = fmaxf(y->waiting_ns, y->total_ns);
    if (first != second)
        return first < second ? 1 : -1;
    return x->node != y->node ? x->node - y->node : x->peer - y->peer;
}

/* The shortest become one wait for an unknown peer. */
static void trim_waits(struct gpm_rank_summaries *summaries, struct gpm_rank_summary *rank)
{
    rank->waits = summaries->waits.count - rank->first_wait;
    struct gpm_kept_wait *waits = gpm_waits_of(summaries, rank);
    const size_t last = most_kept(summaries) - 1;
    if (rank->waits <= last + 1)
        return;
    qsort(waits, rank->waits, sizeof *waits, by_longest_wait);
    double rest_ns = 0;
    for (const struct gpm_kept_wait *wait = waits + last; wait < waits + rank->waits; wait++) {
        const double part = wait->peer == GPM_LAST_MEMBER ? wait->main_part : 1;
        if (wait->peer == GPM_LAST_MEMBER)
            book_time(rank, wait->total_ns * part, wait->waiting_ns * part, wait->small_part);
        rest_ns += wait->waiting_ns * part;
    }
    waits[last] =
        (struct gpm_kept_wait){waits[last].node, GPM_UNKNOWN, .waiting_ns = (float)rest_ns};
    rank->waits = last + 1;
    summaries->waits.count = rank->first_wait + rank->waits;
}

static void keep_time(struct gpm_rank_summaries *summaries, int32_t cause, double ns,
                      double sample_ns)
{
    if (cause >= 0 && ns > 0)
        *(struct gpm_kept_time *)gpm_or_fail(gpm_array_add(&summaries->times, 1)) =
            (struct gpm_kept_time){cause, (float)ns, .sample_ns = (float)sample_ns};
}

/* Returns the time of all that it kept. */
static double add_samples(struct gpm_rank_summaries *summaries, const struct gpm_rank_rows *rows)
{
    double all_ns = 0;
    for (size_t i = 0; i < rows->samples.count; i++) {
        const struct gpm_samples_row *row = gpm_array_at(&rows->samples, i);
        const int32_t cause = gpm_cause_of_sample(&summaries->causes, row->node, row->frame,
                                                  row->activity, row->time_ns);
        const double ns = (double)row->time_ns;
        keep_time(summaries, cause, ns,
                  row->is_blocked ? blocked_sample_ns : ns / (double)GPM_MAX(row->count, 1));
        all_ns += cause >= 0 ? ns : 0;
    }
    return all_ns;
}

static enum gpm_delay delay_of_node(const struct gpm_rank_rows *rows, int64_t node)
{
    switch (gpm_names_node(rows->names, node)->role) {
    case GPM_ROLE_IO:
        return GPM_DELAY_IO;
    case GPM_ROLE_DEVICE_WAIT:
        return rows->rank.gpu >= 0 ? GPM_DELAY_GPU_WORK : GPM_DELAY_WORK;
    case GPM_ROLE_TOOL:
        return GPM_DELAY_TOOL;
    default:
        return GPM_DELAY_WORK;
    }
}

static bool is_own_time(const struct gpm_name_tables *names, int64_t node)
{
    const int64_t role = gpm_names_node(names, node)->role;
    return !gpm_is_communication(names, node) && role != GPM_ROLE_STARTUP &&
           role != GPM_ROLE_SHUTDOWN;
}

/* The main thread's self time for each row of timings, and after those the time outside all nodes.
 * The caller frees it. */
static double *self_times(const struct gpm_rank_rows *rows)
{
    const size_t count = rows->timings.count;
    double *self_ns = gpm_or_fail(calloc(count + 1, sizeof *self_ns));
    self_ns[count] = (double)rows->rank.wall_ns;
    for (size_t i = 0, above; i < count; i++) {
        const struct gpm_timings_row *timing = gpm_array_at(&rows->timings, i);
        const int64_t parent = gpm_names_node(rows->names, timing->node)->parent;
        const double ns = fmax((double)timing->main_ns, 0);
        self_ns[i] += ns;
        self_ns[gpm_rows_of_node(&rows->timings, parent, &above) ? above : count] -= ns;
    }
    if (rows->is_paused)
        self_ns[count] = 0;
    return self_ns;
}

/* No sample falls in a wait for a core, so that is what the samples leave open of the rank's own
 * time. It is taken out of the nodes evenly, and so is the time between polls. */
static void add_measured_times(struct gpm_rank_summaries *summaries,
                               const struct gpm_rank_summary *rank,
                               const struct gpm_rank_rows *rows, double sampled_ns)
{
    struct gpm_blame_causes *causes = &summaries->causes;
    const size_t count = rows->timings.count;
    const struct gpm_timings_row *timings = rows->timings.items;
    double *self_ns = self_times(rows), all_ns = 0;
    for (size_t i = 0; i <= count; i++) {
        if (self_ns[i] < 0 || (i < count && !is_own_time(rows->names, timings[i].node)))
            self_ns[i] = 0;
        all_ns += self_ns[i];
    }
    const double busy_ns = fmax(all_ns - rank->polling_ns, 0);
    const double no_cpu_ns = fmin(fmax(busy_ns - sampled_ns, 0), rank->runnable_ns);
    keep_time(summaries, gpm_cause_number(causes, GPM_DELAY_NO_CPU, GPM_UNKNOWN, GPM_UNKNOWN),
              no_cpu_ns, 0);
    for (size_t i = 0; i <= count; i++) {
        const int64_t node = i < count ? timings[i].node : GPM_UNKNOWN;
        if (self_ns[i] > 0)
            keep_time(summaries,
                      gpm_cause_number(causes,
                                       node < 0 ? GPM_DELAY_WORK : delay_of_node(rows, node), node,
                                       GPM_WHOLE_NODE),
                      self_ns[i] * (busy_ns - no_cpu_ns) / all_ns, 0);
    }
    free(self_ns);
}

/* While a GPU only communicates, its host's wait for it is an effect of other ranks' delays, and no
 * cause. That part comes out of all the rank's waits for the GPU evenly. */
static void discount_gpu_communication(struct gpm_rank_summaries *summaries,
                                       const struct gpm_rank_summary *rank,
                                       const struct gpm_ranks_row *row)
{
    const double least_share = 1e-6; /* a kept time is never 0 */
    const int64_t exposed_ns =
        row->gpu_exposed_ns >= 0 ? row->gpu_exposed_ns : row->gpu_communication_ns;
    struct gpm_kept_time *times = summaries->times.items;
    double waited_ns = 0;
    for (size_t i = rank->first_time; exposed_ns > 0 && i < summaries->times.count; i++) {
        const struct gpm_blame_cause *cause = gpm_cause_at(&summaries->causes, times[i].cause);
        if (cause->delay == GPM_DELAY_GPU_WORK && cause->function == GPM_WHOLE_NODE)
            waited_ns += times[i].ns;
    }
    for (size_t i = rank->first_time; waited_ns > 0 && i < summaries->times.count; i++)
        if (gpm_cause_at(&summaries->causes, times[i].cause)->delay == GPM_DELAY_GPU_WORK)
            times[i].ns *= (float)fmax(1 - (double)exposed_ns / waited_ns, least_share);
}

static int by_cause(const void *a, const void *b)
{
    return ((const struct gpm_kept_time *)a)->cause - ((const struct gpm_kept_time *)b)->cause;
}

static int by_longest_time(const void *a, const void *b)
{
    const struct gpm_kept_time *x = a, *y = b;
    return x->ns != y->ns ? (x->ns < y->ns ? 1 : -1) : by_cause(a, b);
}

/* Combines the times of equal causes, adds them to the role's, and keeps the longest. */
static void trim_times(struct gpm_rank_summaries *summaries, struct gpm_rank_summary *rank)
{
    rank->times = summaries->times.count - rank->first_time;
    struct gpm_kept_time *times = gpm_times_of(summaries, rank);
    if (!times)
        return;
    qsort(times, rank->times, sizeof *times, by_cause);
    size_t kept = 0;
    for (size_t i = 0; i < rank->times; i++) {
        *(double *)gpm_or_fail(gpm_map_put(&summaries->role_times, (uint64_t)rank->role + 1,
                                           (uint64_t)times[i].cause)) += times[i].ns;
        if (kept && times[kept - 1].cause == times[i].cause) {
            struct gpm_kept_time *sum = &times[kept - 1];
            sum->ns += times[i].ns;
            sum->sample_ns += (times[i].sample_ns - sum->sample_ns) * times[i].ns / sum->ns;
        } else {
            times[kept++] = times[i];
        }
    }
    qsort(times, kept, sizeof *times, by_longest_time);
    rank->times = GPM_MIN(kept, most_kept(summaries));
    summaries->times.count = rank->first_time + rank->times;
}

const struct gpm_rank_summary *gpm_summaries_add(struct gpm_rank_summaries *summaries,
                                                 struct gpm_rank_rows *rows,
                                                 struct gpm_waits *waits)
{
    struct gpm_rank_summary *rank = &summaries->ranks[rows->rank.rank];
    *rank = (struct gpm_rank_summary){.is_present = true,
                                      .role = gpm_roles_assign(&summaries->roles, rows),
                                      .length_ns = fmax((double)rows->rank.wall_ns, 0),
                                      .runnable_ns = (double)rows->runnable_ns,
                                      .first_wait = summaries->waits.count,
                                      .first_time = summaries->times.count};
    for (size_t i = 0; i < rows->timings.count; i++) {
        const struct gpm_timings_row *timing = gpm_array_at(&rows->timings, i);
        const struct gpm_nodes_row *node = gpm_names_node(rows->names, timing->node);
        if (node->kind == GPM_MPI && node->role == GPM_ROLE_STARTUP) {
            rank->has_started_mpi = true;
            rank->length_ns = fmax(rank->length_ns - fmax((double)timing->total_ns, 0), 0);
        } else if (timing->timed > 0 && gpm_is_communication(rows->names, timing->node)) {
            const struct gpm_rank_calls calls = gpm_rank_calls_of(rows, timing);
            gpm_waits_add_calls(waits, rows->rank.rank, &calls);
            add_calls(summaries, rank, rows, timing, &calls);
        }
    }
    const struct gpm_polling polling = gpm_take_polling(rows);
    rank->waiting_ns += rank->polling_ns = polling.ns;
    divide_among_peers(summaries, rows, polling.node, polling.ns);
    trim_waits(summaries, rank);
    add_measured_times(summaries, rank, rows, add_samples(summaries, rows));
    discount_gpu_communication(summaries, rank, &rows->rank);
    trim_times(summaries, rank);
    return rank;
}

void gpm_summaries_finish(struct gpm_rank_summaries *summaries, const struct gpm_waits *waits)
{
    for (uint32_t number = 0; number < summaries->names->run.ranks; number++) {
        struct gpm_rank_summary *rank = &summaries->ranks[number];
        struct gpm_kept_wait *wait = gpm_waits_of(summaries, rank);
        for (size_t left = rank->waits; left--; wait++) {
            if (wait->peer != GPM_LAST_MEMBER)
                continue;
            const struct gpm_rank_calls calls = {.node = wait->node,
                                                 .calls = wait->calls,
                                                 .total_ns = wait->total_ns,
                                                 .waiting_ns = wait->waiting_ns};
            wait->waiting_ns = (float)gpm_waits_waiting_ns(waits, &calls) * wait->main_part;
            book_time(rank, wait->total_ns * wait->main_part, wait->waiting_ns, wait->small_part);
        }
    }
}

double gpm_role_mean_ns(const struct gpm_rank_summaries *summaries, int32_t role, int32_t cause)
{
    const double *sum = gpm_map_find(&summaries->role_times, (uint64_t)role + 1, (uint64_t)cause);
    return sum ? *sum / (double)summaries->roles.ranks[role] : 0;
}
