#include "src/record/thread_state.h"

#include "src/base/clock.h"
#include "src/format/limits.h"
#include "src/journal/collector_status.h"
#include "src/journal/labels.h"
#include "src/journal/shared_rows.h"
#include "src/record/node.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

_Thread_local struct gpm_thread *gpm_this_thread __attribute__((tls_model("initial-exec")));

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_thread *all_threads, *idle_threads, *main_thread;
static size_t state_bytes = sizeof(struct gpm_thread);
static uint32_t next_number;
static struct gpm_map early_names = GPM_MAP_OF(gpm_ref); /* by the id of a thread not yet seen */

void gpm_thread_reserve(struct gpm_thread_slot *slot)
{
    slot->offset = GPM_ROUND_UP(state_bytes, _Alignof(max_align_t));
    state_bytes = slot->offset + slot->bytes;
}

static struct gpm_thread *create(void)
{
    size_t size = GPM_ROUND_UP(state_bytes, GPM_RECORD_ALIGNMENT); /* threads share no cache line */
    struct gpm_thread *thread = aligned_alloc(GPM_RECORD_ALIGNMENT, size);
    struct gpm_node *root = thread ? gpm_node_new(0, GPM_TAG_ROOT, gpm_text(""), 0) : NULL;
    if (!root) {
        if (!thread)
            gpm_status_drop(&gpm_recorder_status, 1, "no memory for a thread");
        free(thread);
        return NULL;
    }
    root->opened = GPM_OPEN_UNMEASURED;
    memset(thread, 0, size);
    *thread = (struct gpm_thread){.top = root,
                                  .root = root,
                                  .predicted_child = &root->first,
                                  .random = gpm_clock_ticks(),
                                  .nodes = GPM_MAP_OF(struct gpm_node *),
                                  .next = all_threads};
    GPM_STORE(all_threads, thread);
    return thread;
}

static void set_name(const struct gpm_thread *thread, gpm_ref name)
{
    struct gpm_threads_row named = GPM_ROW(threads, .thread = thread->number, .name = name);
    struct gpm_threads_row *row = gpm_row_shared(GPM_TABLE_threads, &named);
    if (row)
        GPM_STORE(row->name, named.name);
}

static void assign_ids(struct gpm_thread *thread)
{
    thread->root->return_address = next_number;
    GPM_STORE(thread->number, next_number++);
    thread->os_id = (uint32_t)syscall(SYS_gettid);
    thread->handle = pthread_self();
    gpm_ref *name = gpm_map_find(&early_names, thread->os_id, 0);
    if (name) {
        set_name(thread, *name);
        gpm_map_remove(&early_names, name);
    }
}

static void set_main(struct gpm_thread *thread)
{
    if (main_thread == thread)
        return;
    if (main_thread)
        GPM_STORE(main_thread->root->tag, GPM_TAG_ROOT);
    GPM_STORE(thread->root->tag, GPM_TAG_ROOT | GPM_TAG_MAIN);
    GPM_STORE(main_thread, thread);
}

struct gpm_thread *gpm_main_thread(void)
{
    return GPM_LOAD(main_thread);
}

void gpm_thread_make_main(struct gpm_thread *thread)
{
    pthread_mutex_lock(&lock);
    set_main(thread);
    pthread_mutex_unlock(&lock);
}

struct gpm_thread *gpm_thread_acquire(void)
{
    pthread_mutex_lock(&lock);
    /* The main thread inherits no state, since that holds the times of other threads. */
    bool is_main = !main_thread && syscall(SYS_gettid) == getpid();
    struct gpm_thread *thread = is_main ? NULL : idle_threads;
    if (thread)
        idle_threads = thread->next_idle;
    else
        thread = create();
    if (thread)
        assign_ids(thread);
    if (thread && is_main)
        set_main(thread);
    pthread_mutex_unlock(&lock);
    if (thread)
        thread->stack = gpm_stack_of_this_thread();
    return thread;
}

void gpm_thread_release(struct gpm_thread *thread)
{
    thread->lost_pushes = thread->guarded = 0;
    GPM_STORE(thread->os_id, 0);
    if (thread->root->tag & GPM_TAG_MAIN)
        return; /* no other thread may add to the main thread's times */
    pthread_mutex_lock(&lock);
    thread->next_idle = idle_threads;
    idle_threads = thread;
    pthread_mutex_unlock(&lock);
}

void gpm_thread_name(const struct gpm_thread *thread, const char *name)
{
    set_name(thread, gpm_label(name));
}

void gpm_thread_name_by_id(uint32_t os_id, const char *name)
{
    if (!os_id)
        return;
    gpm_ref text = gpm_label(name), *early;
    pthread_mutex_lock(&lock);
    const struct gpm_thread *thread = all_threads;
    while (thread && GPM_LOAD(thread->os_id) != os_id)
        thread = thread->next;
    if (thread)
        set_name(thread, text);
    else if (early_names.count < GPM_MAX_ROWS_PER_TABLE &&
             (early = gpm_map_put(&early_names, os_id, 0)))
        *early = text;
    pthread_mutex_unlock(&lock);
}

struct gpm_thread *gpm_threads(void)
{
    return GPM_LOAD(all_threads);
}
