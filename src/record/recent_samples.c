#include "src/record/recent_samples.h"

#include "src/base/compiler.h"
#include "src/base/scramble.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_recent_sample samples[4096];
static size_t count;
static bool is_started;

void gpm_recent_samples_start(void)
{
    GPM_STORE(is_started, true);
}

/* The sample that stays is chosen by weight, so each one's expected time does not change. */
static void merge_pairs(void)
{
    for (size_t i = 0; i < count; i += 2) {
        const int64_t both_ns = samples[i].time_ns + samples[i + 1].time_ns;
        const uint64_t random = samples[i].ticks * GPM_SCRAMBLE >> 8;
        samples[i / 2] = samples[i + ((int64_t)(random % (uint64_t)both_ns) >= samples[i].time_ns)];
        samples[i / 2].time_ns = both_ns;
    }
    count /= 2;
}

void gpm_recent_samples_add(const struct gpm_recent_sample *sample)
{
    if (!GPM_LOAD(is_started) || sample->time_ns <= 0)
        return;
    pthread_mutex_lock(&lock);
    if (count == GPM_COUNT(samples))
        merge_pairs();
    samples[count++] = *sample;
    pthread_mutex_unlock(&lock);
}

void gpm_recent_samples_take(uint64_t before_ticks,
                             void (*take)(const struct gpm_recent_sample *sample))
{
    size_t kept = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count; i++) {
        if (samples[i].ticks < before_ticks)
            take(&samples[i]);
        else
            samples[kept++] = samples[i];
    }
    count = kept;
    pthread_mutex_unlock(&lock);
}
