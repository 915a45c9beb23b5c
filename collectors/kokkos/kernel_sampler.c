#include "collectors/kokkos/kernel_sampler.h"

#include "collectors/kokkos/kernel_filter.h"
#include "src/base/float_env.h"
#include "src/base/hash_map.h"
#include "src/base/path.h"
#include "src/base/scramble.h"
#include "src/config/settings.h"
#include "src/format/limits.h"
#include "src/journal/warnings.h"
#include "src/runtime/process_info.h"

#include <pthread.h>
#include <string.h>

struct label {
    uint64_t launches;
    bool passes_filter;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_map labels = GPM_MAP_OF(struct label); /* by hash and length */
static struct label overflow; /* shared by the labels past GPM_MAX_LABELS */
static bool has_filter, has_passed_any;

bool gpm_kernel_sampler_is_sampling(void)
{
    return gpm_settings.sampler_skip > 0 || gpm_settings.sampler_prob < 100;
}

bool gpm_kernel_sampler_start(void)
{
    char path[PATH_MAX];
    const char *filter = gpm_settings.kernel_filter;
    if (*filter)
        has_filter =
            gpm_kernel_filter_load(gpm_path_join(gpm_process.folder, filter, path) ? path : filter);
    return has_filter || gpm_kernel_sampler_is_sampling();
}

/* A number from 0 to 1. It depends on nothing but its arguments and the seed, so that a run can be
 * repeated, and the application's rand() is left alone. */
static double uniform_random(uint64_t label_hash, uint64_t launch)
{
    uint64_t bits = label_hash + (uint64_t)gpm_settings.sampler_seed * 0xd1342543de82ef95U +
                    launch * GPM_SCRAMBLE;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static bool is_sampled(uint64_t label_hash, uint64_t launch)
{
    if (gpm_settings.sampler_prob < 100) {
        GPM_PRESERVE_FLOAT_ENV;
        return 100 * uniform_random(label_hash, launch) < gpm_settings.sampler_prob;
    }
    return launch % ((uint64_t)gpm_settings.sampler_skip + 1) == 0;
}

static struct label *find(const char *text, uint64_t hash, size_t length)
{
    struct label *label = gpm_map_find(&labels, hash, length);
    if (label)
        return label;
    if (labels.count >= GPM_MAX_LABELS || !(label = gpm_map_put(&labels, hash, length)))
        label = &overflow;
    label->passes_filter = !has_filter || gpm_kernel_filter_passes(text);
    has_passed_any |= label->passes_filter;
    return label;
}

bool gpm_kernel_sampler_selects(const char *text)
{
    if (!has_filter && !gpm_kernel_sampler_is_sampling())
        return true;
    size_t length = strlen(text);
    uint64_t hash = gpm_hash(text, length);
    pthread_mutex_lock(&lock);
    struct label *label = find(text, hash, length);
    bool is_selected = label->passes_filter && is_sampled(hash, label->launches++);
    pthread_mutex_unlock(&lock);
    return is_selected;
}

void gpm_kernel_sampler_end(void)
{
    pthread_mutex_lock(&lock);
    if (labels.count && !has_passed_any)
        gpm_warn("no kernel passed the filter %.500s; a pattern must match a whole label",
                 gpm_settings.kernel_filter);
    pthread_mutex_unlock(&lock);
}
