#include "writers/blame/debts.h"

#include "writers/fatal.h"

#include <math.h>
#include <stdlib.h>

/* A lesser part of a rank's waiting is no link of a chain. */
static const double least_link = 1.0 / 16;

struct busy_rank {
    double ns;
    int32_t rank;
};

struct link {
    int32_t peer, waiter;
};

/* The waiting at a collective's node: by the ranks' totals, and by the matched instances. */
struct collective {
    double by_role_ns[GPM_MAX_ROLES], matched_ns;
    struct gpm_lateness latest[2];
};

struct search {
    const struct gpm_rank_summaries *summaries;
    const struct gpm_matching *matching;
    struct gpm_array by_busy_time; /* of struct busy_rank, the busiest first */
    struct gpm_map collectives;    /* by node + 1 */
    struct gpm_map debts;
    struct gpm_rank_chain *chains;
};

static double busy_ns(const struct search *search, int32_t rank)
{
    return search->summaries->ranks[rank].length_ns - search->summaries->ranks[rank].waiting_ns;
}

static int32_t nth_busiest(const struct search *search, size_t index)
{
    return ((const struct busy_rank *)gpm_array_at(&search->by_busy_time, index))->rank;
}

static int by_most_time(const void *a, const void *b)
{
    const struct busy_rank *x = a, *y = b;
    return x->ns != y->ns ? (x->ns < y->ns ? 1 : -1) : x->rank - y->rank;
}

static void sort_ranks(struct search *search)
{
    for (int32_t rank = 0; rank < (int32_t)search->summaries->names->run.ranks; rank++) {
        search->chains[rank] = (struct gpm_rank_chain){GPM_UNKNOWN, GPM_UNKNOWN};
        if (search->summaries->ranks[rank].is_present)
            *(struct busy_rank *)gpm_or_fail(gpm_array_add(&search->by_busy_time, 1)) =
                (struct busy_rank){busy_ns(search, rank), rank};
    }
    gpm_array_sort(&search->by_busy_time, by_most_time);
}

static struct collective *collective_at(const struct search *search, int32_t node)
{
    return gpm_map_find(&search->collectives, (uint64_t)node + 1, 0);
}

static void find_latest_members(struct search *search)
{
    const struct gpm_lateness *late;
    for (size_t cursor = 0; (late = gpm_map_next(&search->matching->lateness, &cursor));) {
        if (late->ns <= 0)
            continue;
        struct collective *collective =
            gpm_or_fail(gpm_map_put(&search->collectives, (uint64_t)late->node + 1, 0));
        collective->matched_ns += late->ns;
        if (late->ns > collective->latest[1].ns)
            collective->latest[1] = *late;
        if (late->ns > collective->latest[0].ns) {
            collective->latest[1] = collective->latest[0];
            collective->latest[0] = *late;
        }
    }
}

static bool is_matched(const struct search *search, const struct gpm_kept_wait *wait)
{
    return wait->peer == GPM_LAST_MEMBER && collective_at(search, wait->node);
}

/* An unknown peer is taken to be the busiest of the other ranks. */
static int32_t peer_of(const struct search *search, int32_t waiter,
                       const struct gpm_kept_wait *wait)
{
    return wait->peer >= 0 ? wait->peer : nth_busiest(search, nth_busiest(search, 0) == waiter);
}

static int by_peer(const void *a, const void *b)
{
    const struct link *x = a, *y = b;
    return x->peer != y->peer ? x->peer - y->peer : x->waiter - y->waiter;
}

/* In order of peer. */
static struct gpm_array list_links(const struct search *search)
{
    struct gpm_array links = GPM_ARRAY_OF(struct link);
    for (size_t i = 0; i < search->by_busy_time.count; i++) {
        const int32_t waiter = nth_busiest(search, i);
        const struct gpm_rank_summary *rank = &search->summaries->ranks[waiter];
        const struct gpm_kept_wait *wait = gpm_waits_of(search->summaries, rank);
        for (size_t left = rank->waits; left--; wait++)
            if (!is_matched(search, wait) && wait->waiting_ns > least_link * rank->waiting_ns)
                *(struct link *)gpm_or_fail(gpm_array_add(&links, 1)) =
                    (struct link){peer_of(search, waiter, wait), waiter};
    }
    gpm_array_sort(&links, by_peer);
    return links;
}

/* From the busiest rank down, a breadth-first search along the links, against their direction. */
static void follow_chains(struct search *search)
{
    const size_t ranks = search->summaries->names->run.ranks;
    struct gpm_array list = list_links(search);
    const struct link *links = list.items;
    size_t *first_link = gpm_or_fail(calloc(ranks + 1, sizeof *first_link));
    int32_t *queue = gpm_or_fail(calloc(ranks, sizeof *queue));
    for (size_t rank = 0, at = 0; rank <= ranks; first_link[rank++] = at)
        while (at < list.count && (size_t)links[at].peer < rank)
            at++;
    for (size_t i = 0, head = 0, tail = 0; i < search->by_busy_time.count; i++) {
        const int32_t end = nth_busiest(search, i);
        if (search->chains[end].end < 0)
            search->chains[queue[tail++] = end].end = end;
        for (; head < tail; head++)
            for (size_t at = first_link[queue[head]]; at < first_link[queue[head] + 1]; at++)
                if (search->chains[links[at].waiter].end < 0)
                    search->chains[queue[tail++] = links[at].waiter].end = end;
    }
    free(queue);
    free(first_link);
    gpm_array_clear(&list);
}

static void add_debt(struct search *search, struct gpm_debt debt)
{
    if (debt.ns <= 0)
        return;
    struct gpm_debt *sum = gpm_or_fail(
        gpm_map_put(&search->debts, (uint64_t)(debt.node + 2) << 8 | (uint64_t)debt.waiting_role,
                    (uint64_t)debt.late_rank));
    debt.ns += sum->ns;
    *sum = debt;
}

/* Returns the rank that gets more of it. The peer passes on as much of the waiter's time as it was
 * less busy than the end of its own chain. */
static int32_t owe_along_chain(struct search *search, int32_t waiter,
                               const struct gpm_kept_wait *wait)
{
    const struct gpm_rank_summary *rank = &search->summaries->ranks[waiter];
    const int32_t peer = peer_of(search, waiter, wait), end = search->chains[peer].end;
    double passed_on = 0;
    if (end >= 0 && end != waiter && rank->waiting_ns > 0)
        passed_on = fmin(fmin(busy_ns(search, end) - busy_ns(search, peer),
                              search->summaries->ranks[peer].waiting_ns) /
                             rank->waiting_ns,
                         1);
    add_debt(search, (struct gpm_debt){end, wait->node, rank->role, wait->waiting_ns * passed_on});
    add_debt(search,
             (struct gpm_debt){peer, wait->node, rank->role, wait->waiting_ns * (1 - passed_on)});
    return passed_on >= 0.5 ? end : peer;
}

/* Returns the other member that was late most; -1 if the node served several communicators. */
static int32_t owe_to_members(struct search *search, int32_t waiter,
                              const struct gpm_kept_wait *wait)
{
    struct collective *collective = collective_at(search, wait->node);
    collective->by_role_ns[search->summaries->ranks[waiter].role] += wait->waiting_ns;
    const struct gpm_lateness *late = &collective->latest[collective->latest[0].rank == waiter];
    return late->ns > 0 && gpm_waits_is_one_group(search->matching->waits, wait->node)
               ? late->rank
               : GPM_UNKNOWN;
}

static void add_waits_of(struct search *search, int32_t waiter)
{
    const struct gpm_rank_summary *rank = &search->summaries->ranks[waiter];
    const struct gpm_kept_wait *wait = gpm_waits_of(search->summaries, rank);
    float longest_ns = 0;
    for (size_t left = rank->waits; left--; wait++) {
        const int32_t late = is_matched(search, wait) ? owe_to_members(search, waiter, wait)
                                                      : owe_along_chain(search, waiter, wait);
        if (wait->waiting_ns > longest_ns) {
            longest_ns = wait->waiting_ns;
            search->chains[waiter].late_rank = late;
        }
    }
}

static void divide_among_late_members(struct search *search)
{
    const struct gpm_lateness *late;
    for (size_t cursor = 0; (late = gpm_map_next(&search->matching->lateness, &cursor));) {
        const struct collective *collective = collective_at(search, late->node);
        for (int32_t role = 0; collective && role < search->summaries->roles.count; role++)
            add_debt(search, (struct gpm_debt){late->rank, late->node, role,
                                               collective->by_role_ns[role] * late->ns /
                                                   collective->matched_ns});
    }
}

/* A rank that ends early waits in MPI_Finalize, after the end of its profile. As far as the last
 * rank was itself waiting, that is owed by the end of its chain. */
static void add_early_ends(struct search *search)
{
    const struct gpm_rank_summary *ranks = search->summaries->ranks;
    int32_t last = nth_busiest(search, 0);
    for (size_t i = 0; i < search->by_busy_time.count; i++)
        if (ranks[nth_busiest(search, i)].length_ns > ranks[last].length_ns)
            last = nth_busiest(search, i);
    for (size_t i = 0; i < search->by_busy_time.count; i++) {
        const int32_t early = nth_busiest(search, i);
        const double ns = ranks[last].length_ns - ranks[early].length_ns;
        if (!ranks[early].has_started_mpi)
            continue;
        const int32_t end = search->chains[last].end;
        const double passed_on_ns = end >= 0 && end != early ? fmin(ns, ranks[last].waiting_ns) : 0;
        const int32_t role = ranks[early].role;
        add_debt(search, (struct gpm_debt){end, GPM_UNKNOWN, role, passed_on_ns});
        add_debt(search, (struct gpm_debt){last, GPM_UNKNOWN, role, ns - passed_on_ns});
        if (ns > ranks[early].waiting_ns)
            search->chains[early].late_rank = last;
    }
}

static int by_greatest_debt(const void *a, const void *b)
{
    const struct gpm_debt *x = a, *y = b;
    return (x->ns < y->ns) - (x->ns > y->ns);
}

struct gpm_debts gpm_find_debts(const struct gpm_rank_summaries *summaries,
                                const struct gpm_matching *matching)
{
    struct search search = {
        .summaries = summaries,
        .matching = matching,
        .by_busy_time = GPM_ARRAY_OF(struct busy_rank),
        .collectives = GPM_MAP_OF(struct collective),
        .debts = GPM_MAP_OF(struct gpm_debt),
        .chains = gpm_or_fail(calloc(summaries->names->run.ranks, sizeof *search.chains))};
    sort_ranks(&search);
    find_latest_members(&search);
    follow_chains(&search);
    for (size_t i = 0; i < search.by_busy_time.count; i++)
        add_waits_of(&search, nth_busiest(&search, i));
    divide_among_late_members(&search);
    if (summaries->names->run.complete)
        add_early_ends(&search);

    struct gpm_debts found = {.debts = GPM_ARRAY_OF(struct gpm_debt), .chains = search.chains};
    const struct gpm_debt *debt;
    for (size_t cursor = 0; (debt = gpm_map_next(&search.debts, &cursor));)
        *(struct gpm_debt *)gpm_or_fail(gpm_array_add(&found.debts, 1)) = *debt;
    gpm_array_sort(&found.debts, by_greatest_debt);
    gpm_array_clear(&search.by_busy_time);
    gpm_map_clear(&search.collectives);
    gpm_map_clear(&search.debts);
    return found;
}

void gpm_debts_free(struct gpm_debts *debts)
{
    gpm_array_clear(&debts->debts);
    free(debts->chains);
}
