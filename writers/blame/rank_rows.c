#include "writers/blame/rank_rows.h"

#include "writers/fatal.h"

#include <math.h>
#include <string.h>

enum { SMALL_MESSAGE_BYTES = 4096 };
/* What a call that moves no data, such as MPI_Win_fence, is allowed before it counts as waiting. */
static const double most_latency_ns = 100e3;

_Static_assert(offsetof(struct gpm_timings_row, node) == sizeof(int64_t) &&
                   offsetof(struct gpm_message_sizes_row, node) == sizeof(int64_t) &&
                   offsetof(struct gpm_peer_waits_row, node) == sizeof(int64_t),
               "gpm_rows_of_node reads the second column");

void gpm_rank_rows_init(struct gpm_rank_rows *rows, const struct gpm_name_tables *names)
{
    *rows = (struct gpm_rank_rows){.names = names,
                                   .timings = GPM_ARRAY_OF(struct gpm_timings_row),
                                   .message_sizes = GPM_ARRAY_OF(struct gpm_message_sizes_row),
                                   .peer_waits = GPM_ARRAY_OF(struct gpm_peer_waits_row),
                                   .samples = GPM_ARRAY_OF(struct gpm_samples_row)};
    gpm_rank_rows_reset(rows);
}

void gpm_rank_rows_reset(struct gpm_rank_rows *rows)
{
    rows->rank.rank = GPM_UNKNOWN;
    rows->runnable_ns = 0;
    rows->timings.count = rows->message_sizes.count = 0;
    rows->peer_waits.count = rows->samples.count = 0;
}

static void append(struct gpm_array *rows, const void *row)
{
    memcpy(gpm_or_fail(gpm_array_add(rows, 1)), row, rows->item_size);
}

/* Untimed polls and kernels count as if they had been timed. */
static void add_estimate(struct gpm_rank_rows *rows, const struct gpm_estimates_row *estimate)
{
    size_t at;
    if (estimate->untimed_ns <= 0 || !gpm_rows_of_node(&rows->timings, estimate->node, &at))
        return;
    struct gpm_timings_row *timing = gpm_array_at(&rows->timings, at);
    if (timing->main_ns > 0 && timing->main_ns <= timing->total_ns)
        timing->main_ns = llround(
            fmin((double)estimate->estimate_ns * (double)timing->main_ns / (double)timing->total_ns,
                 0x1p62));
    timing->total_ns = estimate->estimate_ns;
    timing->timed = timing->count;
}

void gpm_rank_rows_add(struct gpm_rank_rows *rows, enum gpm_table table, const void *row)
{
    const struct gpm_thread_times_row *thread = row;
    const struct gpm_samples_row *sample = row;
    if (!rows->has_rows) /* all metadata has come by now */
        rows->is_paused = gpm_names_metadata(rows->names, GPM_METADATA_PAUSED);
    rows->has_rows = true;
    if (table == GPM_TABLE_ranks)
        rows->rank = *(const struct gpm_ranks_row *)row;
    else if (table == GPM_TABLE_timings)
        append(&rows->timings, row);
    else if (table == GPM_TABLE_estimates)
        add_estimate(rows, row);
    else if (table == GPM_TABLE_message_sizes)
        append(&rows->message_sizes, row);
    else if (table == GPM_TABLE_peer_waits)
        append(&rows->peer_waits, row);
    else if (table == GPM_TABLE_samples && sample->is_main_thread && sample->frame >= 0)
        append(&rows->samples, row);
    else if (table == GPM_TABLE_thread_times && thread->is_main_thread == 1)
        rows->runnable_ns = GPM_MAX(thread->runnable_ns, 0);
}

static int64_t node_at(const struct gpm_array *rows, size_t index)
{
    return ((const int64_t *)gpm_array_at(rows, index))[1];
}

size_t gpm_rows_of_node(const struct gpm_array *rows, int64_t node, size_t *first)
{
    size_t low = 0, end;
    for (size_t high = rows->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (node_at(rows, middle) < node)
            low = middle + 1;
        else
            high = middle;
    }
    for (end = *first = low; end < rows->count && node_at(rows, end) == node;)
        end++;
    return end - low;
}

bool gpm_is_communication(const struct gpm_name_tables *names, int64_t node)
{
    const int64_t role = node < 0 ? GPM_ROLE_WORK : gpm_names_node(names, node)->role;
    return role == GPM_ROLE_COMMUNICATION || role == GPM_ROLE_POLL;
}

/* A large call is taken to last as long as one small call for each SMALL_MESSAGE_BYTES. */
static void add_sizes(const struct gpm_rank_rows *rows, const struct gpm_timings_row *timing,
                      struct gpm_rank_calls *calls)
{
    size_t first;
    const size_t count = gpm_rows_of_node(&rows->message_sizes, timing->node, &first);
    double small = 0, large = 0, ended_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const struct gpm_message_sizes_row *sizes = gpm_array_at(&rows->message_sizes, first + i);
        const double each = fmax((double)sizes->count, 0), bytes = (double)sizes->size_class;
        small += bytes < SMALL_MESSAGE_BYTES ? each : 0;
        large += bytes < SMALL_MESSAGE_BYTES ? 0 : each * bytes / SMALL_MESSAGE_BYTES;
        ended_ns += (double)sizes->total_ns;
        const bool is_alike = !i || calls->group_size == sizes->group_size;
        calls->group_size = is_alike ? sizes->group_size : GPM_UNKNOWN;
    }
    const double bytes = (double)GPM_MAX(timing->bytes, timing->bytes_received);
    calls->small_part =
        small + large > 0 ? small / (small + large) : bytes < SMALL_MESSAGE_BYTES * calls->calls;
    if (timing->open > 0 && (count || timing->timed <= timing->open))
        calls->open_ns = fmax(calls->total_ns - ended_ns, 0);
}

static double long_calls_ns(const struct gpm_rank_rows *rows, int64_t node)
{
    double ns = 0;
    size_t first;
    for (size_t count = gpm_rows_of_node(&rows->peer_waits, node, &first); count--;)
        ns += (double)((const struct gpm_peer_waits_row *)gpm_array_at(&rows->peer_waits,
                                                                       first + count))
                  ->total_ns;
    return ns;
}

struct gpm_rank_calls gpm_rank_calls_of(const struct gpm_rank_rows *rows,
                                        const struct gpm_timings_row *timing)
{
    const struct gpm_nodes_row *node = gpm_names_node(rows->names, timing->node);
    struct gpm_rank_calls calls = {.node = timing->node,
                                   .calls = fmax((double)timing->timed, 0),
                                   .total_ns = fmax((double)timing->total_ns, 0),
                                   .is_measured = timing->wait_ns >= 0,
                                   .can_block =
                                       timing->wait_ns >= 0 || timing->wait_estimate_ns >= 0};
    add_sizes(rows, timing, &calls);
    double waiting_ns = 0;
    if (calls.is_measured)
        waiting_ns = (double)timing->wait_ns;
    else if (node->role == GPM_ROLE_POLL)
        waiting_ns = calls.total_ns;
    else if (calls.can_block && node->operation == GPM_OP_ALL_TO_ALL)
        waiting_ns = (double)timing->wait_estimate_ns;
    else if (calls.can_block)
        waiting_ns = fmin((double)timing->wait_estimate_ns, long_calls_ns(rows, timing->node));
    else if (node->kind == GPM_MPI && node->operation == GPM_OP_OTHER && timing->bytes <= 0 &&
             timing->bytes_received <= 0)
        waiting_ns = fmax(calls.total_ns - calls.calls * most_latency_ns, 0);
    calls.waiting_ns = fmin(waiting_ns + calls.open_ns, calls.total_ns);
    return calls;
}
