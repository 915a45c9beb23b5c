#include "collectors/nvtx/handles.h"

#include "collectors/nvtx/thread_state.h"
#include "src/journal/labels.h"
#include "src/record/library_ranges.h"

#include <pthread.h>
#include <string.h>

enum { MAX_HANDLES = 1 << 19, MAX_DOMAINS = 1 << 12, MAX_TYPES = 1 << 16 };

/* A key is the handle, then its kind, and above that the domain for kinds that belong to one. */
enum kind { DOMAIN, DOMAIN_NAME, STRING, CATEGORY, TYPE, KINDS };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_map handles = GPM_MAP_OF(const void *);
static unsigned version; /* rises when a handle is rebound, which invalidates the threads' caches */
static struct gpm_nvtx_domain domains[MAX_DOMAINS];
static uint32_t domain_count = 1, type_count;

static uint64_t scope_of(const struct gpm_nvtx_domain *domain, enum kind kind)
{
    return domain->number * KINDS + kind;
}

static void report_overflow(void)
{
    gpm_status_drop(&gpm_nvtx_status, 1, "too many domains, strings, categories or schemas");
}

static void add(uint64_t handle, uint64_t scope, const void *object)
{
    pthread_mutex_lock(&lock);
    const void **entry = gpm_map_find(&handles, handle, scope);
    if (entry && *entry != object)
        GPM_ADD(version, 1);
    if (!entry && handles.count < MAX_HANDLES)
        entry = gpm_map_put(&handles, handle, scope);
    if (entry)
        *entry = object;
    pthread_mutex_unlock(&lock);
    if (!entry)
        report_overflow();
}

static const void *find(struct gpm_thread *thread, uint64_t handle, uint64_t scope)
{
    struct gpm_nvtx_thread *own = gpm_nvtx_state(thread);
    unsigned now = GPM_LOAD(version);
    if (!handle)
        return NULL;
    if (GPM_UNLIKELY(own->handles_version != now)) {
        gpm_map_clear(&own->handles);
        own->handles_version = now;
    }
    const void **entry = gpm_map_find(&own->handles, handle, scope);
    if (GPM_LIKELY(entry))
        return *entry;

    pthread_mutex_lock(&lock);
    entry = gpm_map_find(&handles, handle, scope);
    const void *object = entry ? *entry : NULL;
    pthread_mutex_unlock(&lock);
    if (object && (entry = gpm_map_put(&own->handles, handle, scope)))
        *entry = object;
    return object;
}

/* The journal's copy, which lasts and is the same for equal texts; NULL if the journal is full. */
static const char *intern(const char *text)
{
    gpm_ref ref = gpm_label(text);
    return ref ? gpm_text_at(ref) : NULL;
}

static const struct gpm_nvtx_domain *domain_named(const char *name)
{
    pthread_mutex_lock(&lock);
    const void **entry = gpm_map_find(&handles, (uintptr_t)name, DOMAIN_NAME);
    if (!entry && domain_count < MAX_DOMAINS &&
        (entry = gpm_map_put(&handles, (uintptr_t)name, DOMAIN_NAME))) {
        domains[domain_count] = (struct gpm_nvtx_domain){
            .name = name,
            .number = domain_count,
            .is_followed = gpm_range_follower && strcmp(name, gpm_range_follower->domain) == 0};
        *entry = &domains[domain_count++];
    }
    const struct gpm_nvtx_domain *domain = entry ? *entry : NULL;
    pthread_mutex_unlock(&lock);
    return domain;
}

static const void *add_pointer(const void *chained, enum kind kind, const void *object)
{
    const void *handle = chained ? chained : object;
    if (object)
        add((uintptr_t)handle, kind, object);
    else
        report_overflow();
    return handle;
}

const void *gpm_nvtx_add_domain(const void *chained, const char *name)
{
    name = intern(name);
    return add_pointer(chained, DOMAIN, name ? domain_named(name) : NULL);
}

const struct gpm_nvtx_domain *gpm_nvtx_domain(struct gpm_thread *thread, const void *handle)
{
    const struct gpm_nvtx_domain *domain = find(thread, (uintptr_t)handle, DOMAIN);
    return domain ? domain : &domains[0];
}

const void *gpm_nvtx_add_string(const void *chained, const char *text)
{
    return add_pointer(chained, STRING, intern(text));
}

const char *gpm_nvtx_string(struct gpm_thread *thread, uint64_t handle)
{
    return find(thread, handle, STRING);
}

void gpm_nvtx_add_category(const struct gpm_nvtx_domain *domain, uint32_t category,
                           const char *name)
{
    if (category)
        add(category, scope_of(domain, CATEGORY), intern(name));
}

const char *gpm_nvtx_category(struct gpm_thread *thread, const struct gpm_nvtx_domain *domain,
                              uint32_t category)
{
    return find(thread, category, scope_of(domain, CATEGORY));
}

uint64_t gpm_nvtx_add_type(const struct gpm_nvtx_domain *domain, uint64_t chained,
                           uint64_t client_id, struct gpm_payload_type *type)
{
    if (!type || (client_id && (client_id < GPM_NVTX_FIRST_CHOSEN_ID || client_id > UINT32_MAX))) {
        gpm_status_drop(&gpm_nvtx_status, 1,
                        "a payload schema is malformed, or has a union or a relative pointer");
    } else if (GPM_LOAD(type_count) >= MAX_TYPES) {
        report_overflow();
    } else {
        uint64_t own = UINT64_C(1) << 48 | GPM_ADD(type_count, 1);
        uint64_t id = chained ? chained : client_id ? client_id : own;
        add(id, scope_of(domain, TYPE), type);
        if (client_id && client_id != id)
            add(client_id, scope_of(domain, TYPE), type);
        return id;
    }
    gpm_payload_free(type);
    return chained;
}

const struct gpm_payload_type *gpm_nvtx_type(struct gpm_thread *thread,
                                             const struct gpm_nvtx_domain *domain, uint64_t id)
{
    const struct gpm_payload_type *type = gpm_payload_builtin(id);
    return type ? type : find(thread, id, scope_of(domain, TYPE));
}
