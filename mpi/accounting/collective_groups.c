#include "mpi/accounting/collective_groups.h"

#include "mpi/library/world_group.h"
#include "src/format/limits.h"
#include "src/record/critical_sections.h"

#include <pthread.h>

/* Translating a rank can take a search of the group, so only so many, evenly spaced, are hashed. */
enum { HASHED_MEMBERS = 16 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct gpm_collective_group groups[GPM_MAX_COLLECTIVE_GROUPS];
static struct gpm_collective_group unmatched = {.is_unmatched = true};

/* 0 if a member is not in MPI_COMM_WORLD. */
static uint64_t hash_members(const struct gpm_comm *comm)
{
    const int count = GPM_MIN(comm->size, HASHED_MEMBERS);
    int members[HASHED_MEMBERS], hashed[HASHED_MEMBERS + 1] = {[HASHED_MEMBERS] = comm->size};
    for (int i = 0; i < count; i++)
        members[i] = (int)((int64_t)i * (comm->size - 1) / (count - 1));
    MPI_Group group, world;
    if (!gpm_world_group(&world))
        return 0;
    PMPI_Comm_group(comm->handle, &group);
    PMPI_Group_translate_ranks(group, count, members, world, hashed);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    for (int i = 0; i < count; i++)
        if (hashed[i] == MPI_UNDEFINED)
            return 0;
    return gpm_hash(hashed, sizeof hashed);
}

/* `groups` is a hash table with linear probing. */
static struct gpm_collective_group *group_with(uint64_t id, int members)
{
    struct gpm_collective_group *found = &unmatched;
    gpm_critical_lock(&mutex);
    for (size_t probe = 0; probe < GPM_COUNT(groups) && found == &unmatched; probe++) {
        struct gpm_collective_group *group = &groups[((id >> 32) + probe) % GPM_COUNT(groups)];
        if (!group->instances.id)
            group->instances = (struct gpm_instance_group){.id = id, .members = (uint32_t)members};
        if (group->instances.id == id)
            found = group;
    }
    gpm_critical_unlock(&mutex);
    return found;
}

struct gpm_collective_group *gpm_comm_find_group(struct gpm_mpi_thread *mpi)
{
    struct gpm_comm *comm = &mpi->comm;
    const uint64_t id = comm->is_inter || comm->size < 2 ? 0 : hash_members(comm);
    comm->group = id ? group_with(id, comm->size) : &unmatched;
    struct gpm_comm *cached = gpm_map_find(&mpi->comms, (uintptr_t)comm->handle, 0);
    if (cached)
        cached->group = comm->group;
    return comm->group;
}
