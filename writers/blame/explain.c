#include "writers/blame/explain.h"

#include "writers/fatal.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_MOVING_CAUSES = 8, NO_CAUSE = -1 };
/* An excess in samples counts from so many standard errors, and so many samples. */
static const double least_deviations = 2.5, least_samples = 2;
/* An estimate from samples is scaled up by at most this, to reach what was measured. */
static const double most_scaling = 1.5;
/* How many others a rank is taken to hold up while it has no core, where no total shows that. */
static const double held_up_ranks = 4;

struct account {
    bool is_open;
    double excess_ns; /* the sum over its causes */
    double left_ns;   /* the waiting that this can still explain */
    double no_cpu_ns; /* the waiting that has been charged to its lack of a core */
};

struct explanation {
    const struct gpm_rank_summaries *summaries;
    const struct gpm_blame_causes *causes;
    struct gpm_blame *blame;
    struct account *accounts; /* for each rank */
    double *caused_ns;
    double *charged_ns; /* for each cause */
    double ranks;       /* those that are present */
};

static struct gpm_kept_time *time_in(const struct explanation *state, int32_t rank, int32_t cause)
{
    const struct gpm_rank_summary *summary = &state->summaries->ranks[rank];
    struct gpm_kept_time *times = gpm_times_of(state->summaries, summary);
    for (size_t i = 0; i < summary->times; i++)
        if (times[i].cause == cause)
            return &times[i];
    return NULL;
}

static void charge(struct explanation *state, struct gpm_debt debt, enum gpm_delay delay,
                   int32_t number, const struct gpm_kept_time *time)
{
    const struct gpm_rank_summary *rank = &state->summaries->ranks[debt.late_rank];
    struct gpm_blame_row row =
        GPM_BLAME_CHARGE(.loss = GPM_LOSS_WAITING, .cause = delay, .waiting_node = debt.node,
                         .late_rank = debt.late_rank, .cost_ns = llround(fmin(debt.ns, 0x1p62)));
    if (rank->is_present) {
        row.late_role = rank->role;
        row.waiting_role = debt.waiting_role;
    }
    if (number != NO_CAUSE) {
        row.node = gpm_cause_at(state->causes, number)->node;
        row.frame = gpm_cause_at(state->causes, number)->frame;
        row.late_rank_ns = time ? llroundf(time->ns) : GPM_UNKNOWN;
        row.mean_ns = llround(gpm_role_mean_ns(state->summaries, rank->role, number));
        state->charged_ns[number] += debt.ns;
    }
    if (delay == GPM_DELAY_NO_CPU)
        state->accounts[debt.late_rank].no_cpu_ns += debt.ns;
    state->caused_ns[debt.late_rank] += debt.ns;
    gpm_blame_charge(state->blame, row);
}

static const struct gpm_blame_cause *cause_of(const struct explanation *state,
                                              const struct gpm_kept_time *time)
{
    return gpm_cause_at(state->causes, time->cause);
}

static double above_mean_ns(const struct explanation *state, int32_t role,
                            const struct gpm_kept_time *time)
{
    return time->ns - gpm_role_mean_ns(state->summaries, role, time->cause);
}

/* The samples in a cause are taken to be a Poisson count. */
static bool is_significant(const struct explanation *state, int32_t role,
                           const struct gpm_kept_time *time)
{
    const double above_ns = above_mean_ns(state, role, time), mean_ns = time->ns - above_ns;
    const double others = 1 - 1 / (double)state->summaries->roles.ranks[role];
    return above_ns >= least_samples * time->sample_ns &&
           above_ns * above_ns >
               least_deviations * least_deviations * mean_ns * time->sample_ns * others;
}

/* A node's excess is measured. What its functions do not account for goes to the function with the
 * greatest excess if that has a good part of it, and else stays with the node. */
static void divide_node(const struct explanation *state, const struct gpm_rank_summary *rank,
                        struct gpm_kept_time *whole)
{
    struct gpm_kept_time *times = gpm_times_of(state->summaries, rank), *greatest = NULL;
    double greatest_ns = 0;
    for (struct gpm_kept_time *time = times; time < times + rank->times; time++) {
        if (cause_of(state, time)->function < 0 ||
            cause_of(state, time)->node != cause_of(state, whole)->node)
            continue;
        whole->excess_ns -= time->excess_ns;
        const double above_ns = above_mean_ns(state, rank->role, time);
        if (above_ns > greatest_ns && time->ns >= least_samples * time->sample_ns) {
            greatest = time;
            greatest_ns = above_ns;
        }
    }
    whole->excess_ns = fmaxf(whole->excess_ns, 0);
    if (greatest && greatest_ns >= whole->excess_ns / 2) {
        greatest->excess_ns += whole->excess_ns;
        whole->excess_ns = 0;
    }
}

static struct account *account_of(struct explanation *state, int32_t number)
{
    struct account *account = &state->accounts[number];
    const struct gpm_rank_summary *rank = &state->summaries->ranks[number];
    struct gpm_kept_time *times = gpm_times_of(state->summaries, rank);
    if (account->is_open)
        return account;
    account->is_open = true;
    for (size_t i = 0; i < rank->times; i++)
        if (is_significant(state, rank->role, &times[i]))
            times[i].excess_ns = (float)above_mean_ns(state, rank->role, &times[i]);
    for (size_t i = 0; i < rank->times; i++)
        if (times[i].excess_ns > 0 && cause_of(state, &times[i])->function == GPM_WHOLE_NODE)
            divide_node(state, rank, &times[i]);
    for (size_t i = 0; i < rank->times; i++)
        account->excess_ns += times[i].excess_ns;
    /* Were the excess shared out, every rank would finish that much earlier. */
    account->left_ns = account->excess_ns * state->ranks;
    return account;
}

/* Returns how much of the debt that explains. */
static double charge_to_excess(struct explanation *state, struct gpm_debt *debt, int32_t number)
{
    struct account *account = account_of(state, number);
    const struct gpm_rank_summary *rank = &state->summaries->ranks[number];
    const struct gpm_kept_time *times = gpm_times_of(state->summaries, rank);
    const double ns = fmin(debt->ns, account->left_ns);
    for (size_t i = 0; ns > 0 && i < rank->times; i++)
        if (times[i].excess_ns > 0)
            charge(state,
                   (struct gpm_debt){number, debt->node, rank->role,
                                     ns * times[i].excess_ns / account->excess_ns},
                   cause_of(state, &times[i])->delay, times[i].cause, &times[i]);
    account->left_ns -= ns;
    debt->ns -= ns;
    return ns;
}

/* Its longest function, or with no samples its longest node. */
static void charge_to_main_work(struct explanation *state, struct gpm_debt *debt)
{
    const struct gpm_rank_summary *rank = &state->summaries->ranks[debt->late_rank];
    const struct gpm_kept_time *times = gpm_times_of(state->summaries, rank), *longest = times;
    if (!times || rank->role == debt->waiting_role)
        return;
    for (size_t i = rank->times; i--;)
        if (cause_of(state, &times[i])->function >= 0 &&
            cause_of(state, &times[i])->delay != GPM_DELAY_TOOL &&
            times[i].ns >= least_samples * times[i].sample_ns)
            longest = &times[i];
    charge(state, *debt, cause_of(state, longest)->delay, longest->cause, longest);
    debt->ns = 0;
}

static int by_greatest_excess(const void *a, const void *b)
{
    const struct gpm_period_excess *x = a, *y = b;
    return x->ns != y->ns ? (x->ns < y->ns ? 1 : -1) : x->cause - y->cause;
}

/* The causes whose excess in the periods goes beyond what the totals have explained. Their times
 * add up to at most `moving_ns`. */
static struct gpm_array find_moving_causes(const struct explanation *state,
                                           const struct gpm_matching *matching, double moving_ns)
{
    struct gpm_array found = GPM_ARRAY_OF(struct gpm_period_excess);
    const struct gpm_period_excess *excess;
    for (size_t cursor = 0; (excess = gpm_map_next(&matching->excess, &cursor));) {
        const double ns = excess->ns - state->charged_ns[excess->cause];
        if (ns > 0 && excess->ns > least_deviations * sqrt(excess->variance))
            *(struct gpm_period_excess *)gpm_or_fail(gpm_array_add(&found, 1)) =
                (struct gpm_period_excess){excess->cause, .ns = ns};
    }
    gpm_array_sort(&found, by_greatest_excess);
    found.count = GPM_MIN(found.count, (size_t)MAX_MOVING_CAUSES);
    struct gpm_period_excess *causes = found.items;
    double all_ns = 0;
    for (size_t i = 0; i < found.count; i++)
        all_ns += causes[i].ns;
    for (size_t i = 0; i < found.count; i++)
        causes[i].ns *= fmin(moving_ns / all_ns, most_scaling);
    return found;
}

static void charge_part(struct explanation *state, struct gpm_debt *debt, double ns,
                        enum gpm_delay delay, int32_t cause)
{
    struct gpm_debt part = *debt;
    debt->ns -= part.ns = fmin(fmax(ns, 0), debt->ns);
    if (part.ns > 0)
        charge(state, part, delay, cause,
               cause == NO_CAUSE ? NULL : time_in(state, debt->late_rank, cause));
}

/* Each debt gets the same mixture of the moving causes. */
static void charge_the_rest(struct explanation *state, struct gpm_array *debts,
                            const struct gpm_matching *matching, double explained_ns)
{
    struct gpm_debt *all = debts->items;
    double left_ns = 0;
    for (size_t i = 0; i < debts->count; i++)
        left_ns += all[i].ns;
    if (left_ns <= 0)
        return;
    const double moving_ns = fmin(fmax(matching->imbalance_ns - explained_ns, 0), left_ns);
    struct gpm_array moving = find_moving_causes(state, matching, moving_ns);
    const struct gpm_period_excess *causes = moving.items;
    for (struct gpm_debt *debt = all; debt < all + debts->count; debt++) {
        const double share = debt->ns / left_ns, not_moving_ns = share * (left_ns - moving_ns);
        for (size_t i = 0; i < moving.count; i++)
            charge_part(state, debt, share * causes[i].ns,
                        gpm_cause_at(state->causes, causes[i].cause)->delay, causes[i].cause);
        charge_part(state, debt,
                    state->summaries->ranks[debt->late_rank].runnable_ns *
                            fmin(state->ranks - 1, held_up_ranks) -
                        state->accounts[debt->late_rank].no_cpu_ns,
                    GPM_DELAY_NO_CPU, NO_CAUSE);
        charge_part(state, debt, debt->ns - not_moving_ns, GPM_DELAY_WORK, NO_CAUSE);
        charge_part(state, debt, debt->ns, GPM_DELAY_UNKNOWN, NO_CAUSE);
    }
    gpm_array_clear(&moving);
}

void gpm_explain_debts(struct gpm_debts *debts, const struct gpm_rank_summaries *summaries,
                       const struct gpm_matching *matching, struct gpm_blame *blame,
                       double *caused_ns)
{
    const struct gpm_name_tables *names = summaries->names;
    struct explanation state = {
        .summaries = summaries,
        .causes = &summaries->causes,
        .blame = blame,
        .accounts = gpm_or_fail(calloc(names->run.ranks, sizeof *state.accounts)),
        .caused_ns = caused_ns,
        .charged_ns = gpm_or_fail(calloc(summaries->causes.causes.count + 1, sizeof(double))),
        .ranks = names->run.ranks - names->missing_ranks};
    struct gpm_debt *all = debts->debts.items;
    double explained_ns = 0;
    for (size_t i = 0; i < debts->debts.count; i++)
        explained_ns += charge_to_excess(&state, &all[i], all[i].late_rank);
    for (size_t i = 0; i < debts->debts.count; i++) {
        const int32_t end = debts->chains[all[i].late_rank].end;
        if (end >= 0)
            explained_ns += charge_to_excess(&state, &all[i], end);
        if (all[i].ns > 0)
            charge_to_main_work(&state, &all[i]);
    }
    charge_the_rest(&state, &debts->debts, matching, explained_ns);
    free(state.accounts);
    free(state.charged_ns);
}
