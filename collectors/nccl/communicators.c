#include "collectors/nccl/communicators.h"

#include "src/base/errno_guard.h"
#include "src/journal/strings.h"
#include "src/journal/table_rows.h"
#include "src/runtime/collector.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct gpm_status gpm_nccl_status;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_nccl_communicator *all[GPM_MAX_NCCL_COMMUNICATORS];
static uint32_t count;
static struct gpm_map by_id = GPM_MAP_OF(struct gpm_nccl_communicator *);

static struct gpm_nccl_communicators_row *new_row(uint64_t id)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, id);
    const bool can_see_ends = gpm_feature_is_recording(GPM_PROVIDES_GPU_TIME);
    return gpm_row_new(GPM_TABLE_nccl_communicators,
                       &GPM_ROW(nccl_communicators, .communicator = id ? gpm_text(text) : 0,
                                .member = GPM_UNKNOWN, .is_logged = 0,
                                .finished = can_see_ends ? 0 : GPM_UNKNOWN));
}

/* Only an API event tells which of a process's members a call is for. */
static void add_sibling(struct gpm_nccl_communicator *communicator)
{
    GPM_STORE(communicator->has_sibling, true);
    if (communicator->version < 5)
        GPM_STORE(communicator->row->is_logged, 0);
}

static struct gpm_nccl_communicator *add(int version, uint64_t id)
{
    GPM_PRESERVE_ERRNO;
    struct gpm_nccl_communicator *added = count < GPM_COUNT(all) ? malloc(sizeof *added) : NULL;
    struct gpm_nccl_communicators_row *row = added ? new_row(id) : NULL;
    struct gpm_nccl_communicator **newest = row ? gpm_map_put(&by_id, 1, id) : NULL;
    if (!newest) {
        free(added);
        gpm_status_drop(&gpm_nccl_status, 1,
                        "too many communicators; operations on the later ones are missing");
        return NULL;
    }
    *added = (struct gpm_nccl_communicator){.id = id,
                                            .index = count,
                                            .version = version,
                                            .has_sibling = *newest && (*newest)->version,
                                            .row = row,
                                            .lock = PTHREAD_MUTEX_INITIALIZER,
                                            .operation_rows = GPM_MAP_OF(void *),
                                            .peer_rows = GPM_MAP_OF(void *)};
    if (added->has_sibling)
        add_sibling(*newest);
    *newest = added;
    GPM_STORE(all[count++], added);
    gpm_status_set(&gpm_nccl_status, GPM_ACTIVE, NULL);
    return added;
}

struct gpm_nccl_communicator *gpm_nccl_communicator_add(int version, uint64_t id)
{
    pthread_mutex_lock(&lock);
    struct gpm_nccl_communicator *added = add(version, id);
    pthread_mutex_unlock(&lock);
    return added;
}

struct gpm_nccl_communicator *gpm_nccl_communicator_with_id(uint64_t id)
{
    pthread_mutex_lock(&lock);
    struct gpm_nccl_communicator **newest = gpm_map_find(&by_id, 1, id);
    struct gpm_nccl_communicator *found = newest ? *newest : add(0, id);
    pthread_mutex_unlock(&lock);
    return found;
}

void gpm_nccl_communicator_join(struct gpm_nccl_communicator *communicator, int size, int member)
{
    struct gpm_nccl_communicators_row *row = communicator->row;
    pthread_mutex_lock(&communicator->lock);
    if (row->member < 0) {
        row->member = member;
        row->size = size;
        row->is_logged = communicator->id && size > 1 && !row->collectives;
    }
    if (row->member != member || GPM_LOAD(communicator->has_sibling))
        add_sibling(communicator);
    pthread_mutex_unlock(&communicator->lock);
}

struct gpm_nccl_communicator *gpm_nccl_communicator_at(uint32_t index)
{
    return index < GPM_COUNT(all) ? GPM_LOAD(all[index]) : NULL;
}
