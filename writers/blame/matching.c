#include "writers/blame/matching.h"

#include "writers/fatal.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_OPEN_INSTANCES = 1 << 17, COMPARED_ROLES = 2 };
/* Taking a sample delays a rank by tens of microseconds. Where the others wait less than this, the
 * busiest rank would be the sampled one, in whatever function. */
static const double least_sampled_delay_ns = 200e3;

/* The members that made the call at one node, or their samples in one cause. */
struct tally {
    int32_t key, count;
    double ns;
};

/* The members of one role. The one that communicated least in the period was the busiest. */
struct team {
    int32_t role, members;
    double communicating_ns, sample_ns;
    struct gpm_array samples; /* of struct tally */
    struct {
        int32_t rank, causes[GPM_INSTANCE_SAMPLES];
        uint32_t sample_count;
        double communicating_ns, sample_ns;
    } busiest;
};

struct instance {
    uint32_t members, seen;
    double weight;
    struct gpm_array nodes; /* of struct tally */
    struct {
        int32_t rank, role;
        double duration_ns, communicating_ns;
    } last;
    struct team teams[COMPARED_ROLES];
};

void gpm_matching_init(struct gpm_matching *matching, struct gpm_blame_causes *causes,
                       struct gpm_waits *waits)
{
    *matching = (struct gpm_matching){.causes = causes,
                                      .waits = waits,
                                      .open = GPM_MAP_OF(struct instance *),
                                      .lateness = GPM_MAP_OF(struct gpm_lateness),
                                      .excess = GPM_MAP_OF(struct gpm_period_excess)};
}

static void add_to_tally(struct gpm_array *tallies, int32_t key, double ns)
{
    size_t at = 0;
    while (at < tallies->count && ((struct tally *)gpm_array_at(tallies, at))->key != key)
        at++;
    struct tally *tally =
        at < tallies->count ? gpm_array_at(tallies, at) : gpm_or_fail(gpm_array_add(tallies, 1));
    *tally = (struct tally){key, tally->count + 1, tally->ns + ns};
}

static struct instance *new_instance(uint32_t members)
{
    struct instance *instance = gpm_or_fail(calloc(1, sizeof *instance));
    instance->members = members;
    instance->nodes = (struct gpm_array)GPM_ARRAY_OF(struct tally);
    for (size_t i = 0; i < COMPARED_ROLES; i++)
        instance->teams[i].samples = instance->nodes;
    return instance;
}

static void free_instance(struct instance *instance)
{
    gpm_array_clear(&instance->nodes);
    for (size_t i = 0; i < COMPARED_ROLES; i++)
        gpm_array_clear(&instance->teams[i].samples);
    free(instance);
}

/* NULL if the instance has no room for another role. */
static struct team *team_of(struct instance *instance, int32_t role)
{
    for (struct team *team = instance->teams; team < instance->teams + COMPARED_ROLES; team++)
        if (!team->members || team->role == role) {
            team->role = role;
            return team;
        }
    return NULL;
}

static void join_team(struct gpm_matching *matching, struct team *team, int32_t rank,
                      const struct gpm_sent_instance *part)
{
    const double communicating_ns = (double)part->duration_ns + (double)part->blocked_ns;
    const bool is_busiest = !team->members++ || communicating_ns < team->busiest.communicating_ns;
    team->communicating_ns += communicating_ns;
    team->sample_ns = fmax(team->sample_ns, (double)part->sample_ns);
    if (is_busiest) {
        team->busiest.rank = rank;
        team->busiest.communicating_ns = communicating_ns;
        team->busiest.sample_ns = (double)part->sample_ns;
        team->busiest.sample_count = part->sample_count;
    }
    for (size_t i = 0; i < part->sample_count; i++) {
        const struct gpm_sent_sample *sample = &part->samples[i];
        const int32_t cause =
            gpm_cause_of_sample(matching->causes, sample->node, sample->frame, sample->activity, 0);
        if (cause >= 0)
            add_to_tally(&team->samples, cause, (double)part->sample_ns);
        if (is_busiest)
            team->busiest.causes[i] = cause;
    }
}

static void add_excess(struct gpm_matching *matching, const struct team *team, double weight)
{
    const double members = team->members;
    const double imbalance_ns = team->communicating_ns - members * team->busiest.communicating_ns;
    matching->imbalance_ns += weight * imbalance_ns;
    if (imbalance_ns < (members - 1) * least_sampled_delay_ns)
        return;
    for (size_t i = 0; i < team->samples.count; i++) {
        const struct tally *all = gpm_array_at(&team->samples, i);
        double busiest_ns = 0;
        for (size_t sample = 0; sample < team->busiest.sample_count; sample++)
            busiest_ns += team->busiest.causes[sample] == all->key ? team->busiest.sample_ns : 0;
        struct gpm_period_excess *excess =
            gpm_or_fail(gpm_map_put(&matching->excess, (uint64_t)all->key + 1, 0));
        excess->cause = all->key;
        excess->ns += weight * (members * busiest_ns - all->ns);
        excess->variance += weight * weight * (members - 1) * all->ns * team->sample_ns;
    }
}

/* The rank that came last, unless that is mostly because it waited elsewhere in the period. */
static int32_t late_rank(struct instance *instance, double mean_waiting_ns)
{
    const struct team *team = team_of(instance, instance->last.role);
    return team && instance->last.communicating_ns - team->busiest.communicating_ns >
                       mean_waiting_ns / 2
               ? team->busiest.rank
               : instance->last.rank;
}

static void complete(struct gpm_matching *matching, struct instance *instance)
{
    const struct tally *nodes = instance->nodes.items;
    double all_ns = 0;
    for (size_t i = 0; i < instance->nodes.count; i++)
        all_ns += nodes[i].ns - nodes[i].count * instance->last.duration_ns;
    const int32_t rank = late_rank(instance, all_ns / (instance->members - 1));
    for (const struct tally *node = nodes; node < nodes + instance->nodes.count; node++) {
        const double waiting_ns = node->ns - node->count * instance->last.duration_ns;
        gpm_waits_add_instance(matching->waits, node->key, instance->weight, node->ns, waiting_ns);
        struct gpm_lateness *lateness =
            gpm_or_fail(gpm_map_put(&matching->lateness, (uint64_t)node->key + 1, (uint64_t)rank));
        *lateness =
            (struct gpm_lateness){node->key, rank, lateness->ns + instance->weight * waiting_ns};
    }
    for (size_t i = 0; i < COMPARED_ROLES; i++)
        if (instance->teams[i].members > 1)
            add_excess(matching, &instance->teams[i], instance->weight);
}

void gpm_matching_add(struct gpm_matching *matching, int32_t rank, int32_t role,
                      const struct gpm_sent_instance *part)
{
    struct instance **slot = gpm_map_find(&matching->open, part->key, part->members);
    if (!slot && matching->open.count >= MAX_OPEN_INSTANCES)
        return;
    if (!slot) {
        slot = gpm_or_fail(gpm_map_put(&matching->open, part->key, part->members));
        *slot = new_instance(part->members);
    }
    struct instance *instance = *slot;
    const double duration_ns = (double)part->duration_ns;
    /* All members kept it with the least of their probabilities, as they drew the same number. */
    instance->weight = fmax(instance->weight, part->weight);
    add_to_tally(&instance->nodes, part->node, duration_ns);
    if (!instance->seen++ || duration_ns < instance->last.duration_ns) {
        instance->last.rank = rank;
        instance->last.role = role;
        instance->last.duration_ns = duration_ns;
        instance->last.communicating_ns = duration_ns + (double)part->blocked_ns;
    }
    struct team *team = team_of(instance, role);
    if (team)
        join_team(matching, team, rank, part);
    if (instance->seen < instance->members)
        return;
    gpm_map_remove(&matching->open, slot);
    complete(matching, instance);
    free_instance(instance);
}

void gpm_matching_finish(struct gpm_matching *matching)
{
    struct instance **slot;
    for (size_t cursor = 0; (slot = gpm_map_next(&matching->open, &cursor));)
        free_instance(*slot);
    gpm_map_clear(&matching->open);
}
