#include "src/record/event_cost.h"

#include "src/base/clock.h"
#include "src/base/float_env.h"
#include "src/journal/journal.h"

#include <string.h>

enum { TRIES = 4, EVENTS = 64 };

/* The steps of the recorder's fast path, on a node outside the journal. */
static int64_t time_dummy_events(void)
{
    static const char label[] = "a label that is as long as most labels";
    static struct gpm_node node;
    const char *volatile node_name = label;
    uint64_t start = gpm_clock_ticks();
    for (int event = 0; event < EVENTS && strcmp(node_name, label) == 0; event++) {
        GPM_STORE(node.opened, gpm_clock_ticks());
        gpm_node_add_time(&node, (int64_t)(gpm_clock_ticks() - GPM_LOAD(node.opened)));
    }
    return (int64_t)(gpm_clock_ticks() - start);
}

int64_t gpm_cost_of_event(void)
{
    int64_t fastest = INT64_MAX;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        int64_t ticks = time_dummy_events();
        fastest = GPM_MIN(fastest, ticks);
    }
    return (fastest + EVENTS - 1) / EVENTS;
}

void gpm_event_cost_add_ns(int64_t ns)
{
    GPM_ADD(gpm_journal_header()->other_cost_ns, ns);
}

int64_t gpm_event_cost_of_host_ns(void)
{
    GPM_PRESERVE_FLOAT_ENV;
    const struct gpm_journal_header *header = gpm_journal_header();
    return (int64_t)((double)GPM_LOAD(header->hook_cost_ticks) * gpm_tick_ns(header));
}
