#include "src/device/event_pairs.h"

#include "src/base/clock.h"
#include "src/base/timeout.h"
#include "src/format/limits.h"

#include <pthread.h>

/* How long a launch that has ended waits for its record. */
static const double record_timeout_ns = GPM_SECOND;
/* An event that is this much later than the earliest has not stood in a queue. */
static const double jitter_ns = 500;

/* An event belongs to a context. */
struct gpm_event_pool {
    void *context;
    struct gpm_timed_launch *idle;
    /* The first event of the launch that was read last, to place the next on the host's clock. */
    void *anchor;
    uint64_t anchor_ticks;
    double anchor_queued_ns;
    double fastest_ns; /* of the calls that recorded a first event */
};

struct list {
    struct gpm_timed_launch *first, *last;
};

static const struct gpm_event_functions *driver;
static struct gpm_timed_launch launches[GPM_MAX_TIMED_LAUNCHES];

/* Never held during a call to the driver, so that a launch cannot wait for a collection. */
static pthread_mutex_t lists_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_event_pool pools[GPM_MAX_TIMED_CONTEXTS];
static struct gpm_timed_launch *spare; /* these have no events */
static size_t used;
static struct list submitted;

static pthread_mutex_t collect_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list running;

void gpm_event_pairs_start(const struct gpm_backend *backend)
{
    driver = &backend->events;
}

static void append(struct list *list, struct gpm_timed_launch *launch)
{
    launch->next = NULL;
    *(list->first ? &list->last->next : &list->first) = launch;
    list->last = launch;
}

static void push(struct gpm_timed_launch **stack, struct gpm_timed_launch *launch)
{
    pthread_mutex_lock(&lists_lock);
    launch->next = *stack;
    *stack = launch;
    pthread_mutex_unlock(&lists_lock);
}

static struct gpm_timed_launch *pop(struct gpm_timed_launch **stack)
{
    struct gpm_timed_launch *launch = *stack;
    if (launch)
        *stack = launch->next;
    return launch;
}

static struct gpm_event_pool *pool_of(void *context)
{
    for (struct gpm_event_pool *pool = pools; pool < pools + GPM_COUNT(pools); pool++)
        if (pool->context == context || !pool->context)
            return pool->context = context, pool;
    return NULL;
}

static struct gpm_timed_launch *take_idle(void *context)
{
    pthread_mutex_lock(&lists_lock);
    struct gpm_event_pool *pool = pool_of(context);
    struct gpm_timed_launch *launch = pool ? pop(pool->idle ? &pool->idle : &spare) : NULL;
    if (pool && !launch && used < GPM_COUNT(launches))
        launch = &launches[used++];
    pthread_mutex_unlock(&lists_lock);
    if (launch)
        launch->pool = pool;
    return launch;
}

struct gpm_timed_launch *gpm_event_pair_begin(void *context, void *queue)
{
    struct gpm_timed_launch *launch =
        context && driver->can_record(queue) ? take_idle(context) : NULL;
    if (!launch)
        return NULL;
    for (size_t i = 0; i < GPM_COUNT(launch->events); i++)
        if (!launch->events[i])
            launch->events[i] = driver->create();
    launch->queue = queue;
    launch->begun = gpm_clock_ticks();
    if (!launch->events[0] || !launch->events[1] || !driver->record(launch->events[0], queue)) {
        push(&launch->pool->idle, launch);
        return NULL;
    }
    launch->launching = gpm_clock_ticks();
    return launch;
}

bool gpm_event_pair_end(struct gpm_timed_launch *launch, bool has_run)
{
    launch->launched = gpm_clock_ticks();
    if (!has_run || !driver->record(launch->events[1], launch->queue)) {
        push(&launch->pool->idle, launch);
        return false;
    }
    launch->ended = gpm_clock_ticks();
    return true;
}

void gpm_event_pair_submit(struct gpm_timed_launch *launch)
{
    pthread_mutex_lock(&lists_lock);
    append(&submitted, launch);
    pthread_mutex_unlock(&lists_lock);
}

uint16_t gpm_event_pair_number(const struct gpm_timed_launch *launch)
{
    return launch ? (uint16_t)(launch - launches + 1) : 0;
}

struct gpm_timed_launch *gpm_event_pair_numbered(uint16_t number)
{
    return &launches[number - 1];
}

/* The launch's first event becomes the anchor, and it gets the old one in exchange. */
static void find_queued_time(struct gpm_timed_launch *launch, double tick_ns)
{
    struct gpm_event_pool *pool = launch->pool;
    void *anchor = pool->anchor;
    double gpu_ns, host_ns = (double)(int64_t)(launch->begun - pool->anchor_ticks) * tick_ns;
    double queued_ns = 0, call_ns = (double)(launch->launching - launch->begun) * tick_ns;
    if (anchor && driver->read(anchor, launch->events[0], &gpu_ns) == GPM_EVENTS_READ)
        queued_ns = gpm_event_queued_ns(pool->anchor_queued_ns, gpu_ns, host_ns);
    /* The events that waited least are those of the fastest calls. A rarer call is slower. */
    pool->fastest_ns = anchor ? GPM_MIN(pool->fastest_ns, call_ns) : call_ns;
    launch->queued_ns = GPM_MAX(queued_ns - (call_ns - pool->fastest_ns) - jitter_ns, 0);
    pool->anchor = launch->events[0];
    pool->anchor_ticks = launch->begun;
    pool->anchor_queued_ns = queued_ns;
    launch->events[0] = anchor;
}

static enum gpm_events_state read_launch(struct gpm_timed_launch *launch, double tick_ns)
{
    if (launch->is_for_calibration && !GPM_LOAD(launch->recorded_ns)) {
        double age_ns = (double)(gpm_clock_ticks() - launch->ended) * tick_ns;
        return age_ns < record_timeout_ns ? GPM_EVENTS_PENDING : GPM_EVENTS_FAILED;
    }
    enum gpm_events_state state =
        driver->read(launch->events[0], launch->events[1], &launch->reading_ns);
    if (state == GPM_EVENTS_READ)
        find_queued_time(launch, tick_ns);
    return state;
}

/* Returns all that are submitted and not collected, and leaves none. */
static struct gpm_timed_launch *take_outstanding(void)
{
    pthread_mutex_lock(&lists_lock);
    *(running.first ? &running.last->next : &running.first) = submitted.first;
    submitted = (struct list){0};
    pthread_mutex_unlock(&lists_lock);
    struct gpm_timed_launch *first = running.first;
    running = (struct list){0};
    return first;
}

bool gpm_event_pairs_collect(void (*take)(const struct gpm_timed_launch *first))
{
    struct list ended = {0};
    double tick_ns = gpm_clock_ns_per_tick();
    pthread_mutex_lock(&collect_lock);
    for (struct gpm_timed_launch *rest = take_outstanding(), *launch; (launch = pop(&rest));) {
        enum gpm_events_state state = read_launch(launch, tick_ns);
        if (state == GPM_EVENTS_FAILED)
            push(&launch->pool->idle, launch);
        else
            append(state == GPM_EVENTS_READ ? &ended : &running, launch);
    }
    if (ended.first)
        take(ended.first);
    for (struct gpm_timed_launch *launch; (launch = pop(&ended.first));)
        push(&launch->pool->idle, launch);
    bool are_some_running = running.first;
    pthread_mutex_unlock(&collect_lock);
    return are_some_running;
}

static void destroy_event(void **event)
{
    if (*event)
        driver->destroy(*event);
    *event = NULL;
}

static void destroy_all(struct gpm_timed_launch *rest)
{
    for (struct gpm_timed_launch *launch; (launch = pop(&rest));) {
        destroy_event(&launch->events[0]);
        destroy_event(&launch->events[1]);
        push(&spare, launch);
    }
}

/* A pool stays with its context's address, which the driver is likely to use again. */
void gpm_event_pairs_destroy(void)
{
    pthread_mutex_lock(&collect_lock);
    destroy_all(take_outstanding());
    for (struct gpm_event_pool *pool = pools; pool < pools + GPM_COUNT(pools); pool++) {
        pthread_mutex_lock(&lists_lock);
        struct gpm_timed_launch *idle = pool->idle;
        pool->idle = NULL;
        pthread_mutex_unlock(&lists_lock);
        destroy_all(idle);
        destroy_event(&pool->anchor);
    }
    pthread_mutex_unlock(&collect_lock);
}
