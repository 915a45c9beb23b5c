#include "writers/nccl_hangs.h"

#include "writers/fatal.h"

#include <stdlib.h>

#define LEAST_AGE_NS INT64_C(2000000000)
/* Of the calls that a member has finished, only this many are looked at. */
enum { FINISHED_CALLS = 16 };

struct member {
    struct gpm_nccl_communicators_row row;
    int64_t oldest_call; /* the number of the first in `calls`; 0 for none */
};

struct call {
    int64_t function, bytes, root, node, age_ns;
};

/* From one member to another. Index 0 is the sender's side, and 1 the receiver's. */
struct messages {
    int64_t communicator, member[2], count[2], age_ns[2];
};

/* The rows of one hang. */
struct hang {
    size_t first, count;
    int order; /* the lowest is the likeliest to have caused the others */
};

void gpm_nccl_hangs_init(struct gpm_nccl_hangs *hangs, struct gpm_name_tables *names)
{
    *hangs = (struct gpm_nccl_hangs){.names = names,
                                     .rows = GPM_ARRAY_OF(struct gpm_nccl_hangs_row),
                                     .members = GPM_MAP_OF(struct member),
                                     .calls = GPM_MAP_OF(struct call),
                                     .first_calls = GPM_MAP_OF(struct call),
                                     .mismatches = GPM_MAP_OF(int64_t),
                                     .messages = GPM_MAP_OF(struct messages)};
}

/* The first word of a key. */
static uint64_t key_of(int64_t communicator, int64_t member)
{
    return (uint64_t)(communicator + 1) << 32 | (uint32_t)member;
}

static struct member *find_member(const struct gpm_nccl_hangs *hangs, int64_t communicator,
                                  int64_t member)
{
    return communicator < 0 ? NULL : gpm_map_find(&hangs->members, key_of(communicator, member), 0);
}

static int64_t age_of(const struct gpm_nccl_hangs *hangs, int64_t time_ns)
{
    return time_ns >= 0 && time_ns < hangs->wall_ns ? hangs->wall_ns - time_ns : 0;
}

static void add_call(struct gpm_nccl_hangs *hangs, const struct gpm_nccl_calls_row *row)
{
    struct member *member = find_member(hangs, row->communicator, row->member);
    if (!member || row->number <= 0 || row->number <= member->row.finished - FINISHED_CALLS)
        return;
    if (!member->oldest_call)
        member->oldest_call = row->number;
    const struct call call = {row->function, row->bytes, row->root, row->node,
                              age_of(hangs, row->time_ns)};
    const uint64_t all = key_of(row->communicator, 0), number = (uint64_t)row->number;
    *(struct call *)gpm_or_fail(
        gpm_map_put(&hangs->calls, key_of(row->communicator, row->member), number)) = call;
    const struct call *first = gpm_map_find(&hangs->first_calls, all, number);
    if (!first) {
        *(struct call *)gpm_or_fail(gpm_map_put(&hangs->first_calls, all, number)) = call;
    } else if (first->function != call.function || first->bytes != call.bytes ||
               first->root != call.root) {
        int64_t *earliest = gpm_or_fail(gpm_map_put(&hangs->mismatches, all, 0));
        *earliest = *earliest ? GPM_MIN(*earliest, row->number) : row->number;
    }
}

static void add_peer(struct gpm_nccl_hangs *hangs, const struct gpm_nccl_peers_row *row)
{
    const struct member *member = find_member(hangs, row->communicator, row->member);
    for (int side = 0; member && side < 2; side++) {
        const int64_t sender = side ? row->peer : row->member;
        const int64_t receiver = side ? row->member : row->peer;
        struct messages *messages = gpm_or_fail(
            gpm_map_put(&hangs->messages, key_of(row->communicator, sender), (uint64_t)receiver));
        messages->communicator = row->communicator;
        messages->member[0] = sender;
        messages->member[1] = receiver;
        messages->count[side] = side ? row->receives : row->sends;
        messages->age_ns[side] = age_of(hangs, row->last_ns);
        if (messages->count[0] == messages->count[1])
            gpm_map_remove(&hangs->messages, messages);
    }
}

void gpm_nccl_hangs_add_row(struct gpm_nccl_hangs *hangs, enum gpm_table table, const void *row)
{
    const struct gpm_nccl_communicators_row *joined = row;
    if (table == GPM_TABLE_ranks)
        hangs->wall_ns = ((const struct gpm_ranks_row *)row)->wall_ns;
    else if (table == GPM_TABLE_nccl_communicators && joined->communicator >= 0 &&
             joined->is_logged == 1 && joined->collectives >= 0 && joined->finished >= GPM_UNKNOWN)
        ((struct member *)gpm_or_fail(
             gpm_map_put(&hangs->members, key_of(joined->communicator, joined->member), 0)))
            ->row = *joined;
    else if (table == GPM_TABLE_nccl_calls)
        add_call(hangs, row);
    else if (table == GPM_TABLE_nccl_peers && !hangs->names->run.complete)
        add_peer(hangs, row);
}

static const struct call *find_call(const struct gpm_nccl_hangs *hangs, const struct member *member,
                                    int64_t number)
{
    return gpm_map_find(&hangs->calls, key_of(member->row.communicator, member->row.member),
                        (uint64_t)number);
}

/* A call that has been forgotten is older than all that are known. */
static int64_t least_age_ns(const struct gpm_nccl_hangs *hangs, const struct member *member,
                            int64_t number)
{
    const struct call *call = find_call(hangs, member, GPM_MAX(number, member->oldest_call));
    return call ? call->age_ns : GPM_UNKNOWN;
}

static struct gpm_nccl_hangs_row *add_row(struct gpm_nccl_hangs *hangs, const struct member *member,
                                          enum gpm_hang reason)
{
    struct gpm_nccl_hangs_row *row = gpm_or_fail(gpm_array_add(&hangs->rows, 1));
    *row = GPM_FILE_ROW(nccl_hangs, .member = member->row.member, .rank = member->row.rank,
                        .communicator = member->row.communicator, .size = member->row.size,
                        .reason = reason, .has_called = 0);
    return row;
}

/* The first collective in which a member is stuck; 0 for none. One whose kernels' ends are unknown
 * is taken to be stuck in the first that another has not called, or has called differently. */
static int64_t first_stuck(const struct gpm_nccl_hangs *hangs, const struct member *members,
                           size_t count, int64_t called_alike)
{
    int64_t first = 0;
    for (const struct member *member = members; member < members + count; member++) {
        const int64_t done = member->row.finished >= 0 ? member->row.finished : called_alike;
        if (done < member->row.collectives && (!first || done < first) &&
            least_age_ns(hangs, member, done + 1) >= LEAST_AGE_NS)
            first = done + 1;
    }
    return first;
}

static void find_stuck_collective(struct gpm_nccl_hangs *hangs, const struct member *members,
                                  size_t count)
{
    const int64_t *mismatch =
        gpm_map_find(&hangs->mismatches, key_of(members->row.communicator, 0), 0);
    int64_t called_by_all = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        called_by_all = GPM_MIN(called_by_all, members[i].row.collectives);
    const int64_t called_alike = mismatch ? GPM_MIN(*mismatch - 1, called_by_all) : called_by_all;
    int64_t number = first_stuck(hangs, members, count, called_alike);
    if (!number)
        return;
    enum gpm_hang reason = number > called_by_all ? GPM_HANG_MISSING_RANK : GPM_HANG_UNFINISHED;
    if (mismatch && (*mismatch <= number || reason == GPM_HANG_UNFINISHED)) {
        number = *mismatch;
        reason = GPM_HANG_MISMATCH;
    }
    for (const struct member *member = members; member < members + count; member++) {
        struct gpm_nccl_hangs_row *row = add_row(hangs, member, reason);
        const struct call *call = find_call(hangs, member, number);
        row->number = number;
        row->has_called = member->row.collectives >= number;
        if (row->has_called)
            row->age_ns = least_age_ns(hangs, member, number);
        if (row->has_called && call) {
            row->function = call->function;
            row->bytes = call->bytes;
            row->peer = call->root;
            row->node = call->node;
        }
    }
}

static void end_hang(struct gpm_nccl_hangs *hangs, struct gpm_array *found, size_t first)
{
    if (hangs->rows.count > first)
        *(struct hang *)gpm_or_fail(gpm_array_add(found, 1)) =
            (struct hang){.first = first, .count = hangs->rows.count - first};
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_communicator(const void *a, const void *b)
{
    const struct gpm_nccl_communicators_row *x = a, *y = b;
    return x->communicator != y->communicator ? compare(x->communicator, y->communicator)
                                              : compare(x->member, y->member);
}

static void find_stuck_collectives(struct gpm_nccl_hangs *hangs, struct gpm_array *found)
{
    struct gpm_array sorted = GPM_ARRAY_OF(struct member);
    const struct member *member;
    for (size_t cursor = 0; (member = gpm_map_next(&hangs->members, &cursor));)
        *(struct member *)gpm_or_fail(gpm_array_add(&sorted, 1)) = *member;
    gpm_array_sort(&sorted, by_communicator);
    const struct member *members = sorted.items;
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        while (end < sorted.count &&
               members[end].row.communicator == members[first].row.communicator)
            end++;
        const size_t rows_before = hangs->rows.count;
        find_stuck_collective(hangs, members + first, end - first);
        end_hang(hangs, found, rows_before);
    }
    gpm_array_clear(&sorted);
}

/* An all-to-all counts as messages too, so a communicator with a stuck collective is passed over.
 */
static void find_unmatched_messages(struct gpm_nccl_hangs *hangs, struct gpm_array *found,
                                    const int64_t functions[2])
{
    struct gpm_map stuck = GPM_MAP_OF(char);
    const struct gpm_nccl_hangs_row *rows = hangs->rows.items;
    for (size_t i = 0; i < hangs->rows.count; i++)
        gpm_or_fail(gpm_map_put(&stuck, key_of(rows[i].communicator, 0), 0));
    const struct messages *messages;
    for (size_t cursor = 0; (messages = gpm_map_next(&hangs->messages, &cursor));) {
        const int caller = messages->count[1] > messages->count[0];
        const struct member *ends[] = {
            find_member(hangs, messages->communicator, messages->member[0]),
            find_member(hangs, messages->communicator, messages->member[1])};
        if (!ends[0] || !ends[1] || ends[0] == ends[1] || messages->age_ns[caller] < LEAST_AGE_NS ||
            gpm_map_find(&stuck, key_of(messages->communicator, 0), 0))
            continue;
        const size_t rows_before = hangs->rows.count;
        const int lower = messages->member[1] < messages->member[0];
        for (int side = lower, left = 2; left--; side = !side) {
            struct gpm_nccl_hangs_row *row = add_row(hangs, ends[side], GPM_HANG_MISSING_RANK);
            if (side != caller)
                continue;
            row->has_called = 1;
            row->function = functions[side];
            row->peer = messages->member[!side];
            row->age_ns = messages->age_ns[side];
        }
        end_hang(hangs, found, rows_before);
    }
    gpm_map_clear(&stuck);
}

/* A missing rank that has itself called something stuck is more likely a victim. */
static void judge_order(const struct gpm_nccl_hangs *hangs, struct gpm_array *found)
{
    enum { MISMATCH, FREE_RANK_MISSING, STUCK_RANK_MISSING, UNFINISHED };
    const struct gpm_nccl_hangs_row *rows = hangs->rows.items;
    bool *is_stuck = gpm_or_fail(calloc(hangs->names->run.ranks, sizeof *is_stuck));
    for (size_t i = 0; i < hangs->rows.count; i++)
        is_stuck[rows[i].rank] |= rows[i].has_called;
    for (size_t i = 0; i < found->count; i++) {
        struct hang *hang = gpm_array_at(found, i);
        const struct gpm_nccl_hangs_row *own = rows + hang->first;
        hang->order = own->reason == GPM_HANG_MISMATCH     ? MISMATCH
                      : own->reason == GPM_HANG_UNFINISHED ? UNFINISHED
                                                           : STUCK_RANK_MISSING;
        for (size_t j = 0; j < hang->count && hang->order == STUCK_RANK_MISSING; j++)
            if (!is_stuck[own[j].rank])
                hang->order = FREE_RANK_MISSING;
    }
    free(is_stuck);
}

static int by_order(const void *a, const void *b)
{
    const struct hang *x = a, *y = b;
    return x->order != y->order ? x->order - y->order
                                : compare((int64_t)x->first, (int64_t)y->first);
}

void gpm_nccl_hangs_finish(struct gpm_nccl_hangs *hangs, struct gpm_hdf5_file *file)
{
    struct gpm_array found = GPM_ARRAY_OF(struct hang);
    struct gpm_array ordered = GPM_ARRAY_OF(struct gpm_nccl_hangs_row);
    find_stuck_collectives(hangs, &found);
    /* Messages are not counted during a pause. */
    if (hangs->messages.count && !gpm_names_metadata(hangs->names, GPM_METADATA_PAUSED))
        find_unmatched_messages(hangs, &found,
                                (int64_t[]){gpm_names_intern(hangs->names, "ncclSend"),
                                            gpm_names_intern(hangs->names, "ncclRecv")});
    judge_order(hangs, &found);
    gpm_array_sort(&found, by_order);
    for (size_t i = 0; i < found.count; i++) {
        const struct hang *hang = gpm_array_at(&found, i);
        for (size_t j = 0; j < hang->count; j++) {
            struct gpm_nccl_hangs_row *row = gpm_or_fail(gpm_array_add(&ordered, 1));
            *row = *(struct gpm_nccl_hangs_row *)gpm_array_at(&hangs->rows, hang->first + j);
            row->hang = (int64_t)i;
        }
    }
    gpm_array_clear(&found);
    gpm_array_clear(&hangs->rows);
    hangs->rows = ordered;
    gpm_hdf5_append_rows(file, GPM_TABLE_nccl_hangs, ordered.items, ordered.count);
}
