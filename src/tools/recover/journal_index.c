#include "src/tools/recover/journal_index.h"

#include "src/base/log.h"
#include "src/base/sanitize_text.h"
#include "src/tools/recover/live_journal.h"
#include "src/tools/recover/load_journals.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static struct gpm_journal_info *info_at(const struct gpm_array *journals, size_t index)
{
    return gpm_array_at(journals, index);
}

struct gpm_journal_info gpm_journal_info_of(const struct gpm_journal_reader *reader, int owner,
                                            size_t index)
{
    const struct gpm_journal_header *header = &reader->header;
    struct gpm_journal_info info = {.run = header->run,
                                    .launch = header->launch,
                                    .last_ticks = reader->last_ticks,
                                    .started = header->started,
                                    .lifetime = gpm_lifetime_of(header, 0),
                                    .pid = header->pid,
                                    .rank = header->rank,
                                    .ranks = GPM_MAX(header->ranks, header->rank + 1),
                                    .owner = owner,
                                    .index = (uint32_t)index,
                                    .size = (uint32_t)reader->size,
                                    .has_agreed_run_id = header->run != header->launch,
                                    .is_damaged = reader->damaged,
                                    .is_helper = header->is_helper,
                                    .is_aligned = gpm_reader_is_aligned(reader)};
    info.is_backup = gpm_is_from_backup(reader);
    info.is_live = !info.is_backup && gpm_live_journal_now(header);
    info.has_ended = header->end_ticks != 0;
    const char *program = gpm_reader_text(reader, header->program);
    snprintf(info.program, sizeof info.program, "%s", program ? program : "an unknown program");
    gpm_sanitize_text(info.program);
    return info;
}

/* If a job dies in MPI_Init, only some of its ranks may have learnt the agreed run ID. */
static void adopt_agreed_run_ids(struct gpm_array *journals)
{
    struct gpm_map agreed = GPM_MAP_OF(uint64_t); /* by job size and launch ID */
    for (size_t i = 0; i < journals->count; i++) {
        const struct gpm_journal_info *info = info_at(journals, i);
        if (info->has_agreed_run_id)
            *(uint64_t *)gpm_or_exit(gpm_map_put(&agreed, info->ranks, info->launch)) = info->run;
    }
    for (size_t i = 0; i < journals->count; i++) {
        struct gpm_journal_info *info = info_at(journals, i);
        const uint64_t *run = gpm_map_find(&agreed, info->ranks, info->launch);
        if (run && !info->has_agreed_run_id)
            info->run = *run;
    }
    gpm_map_clear(&agreed);
}

/* A process has several journals where there are backups. The newest process of a rank comes first;
 * and of its journals, an intact one before a damaged one, and a newer one before an older one. */
static int by_run_rank_and_preference(const void *a, const void *b)
{
    const struct gpm_journal_info *x = a, *y = b;
    const int order[] = {COMPARE(x->run, y->run),
                         COMPARE(x->rank, y->rank),
                         COMPARE(y->lifetime.start_ns, x->lifetime.start_ns),
                         COMPARE(x->pid, y->pid),
                         COMPARE(y->has_agreed_run_id, x->has_agreed_run_id),
                         COMPARE(x->is_damaged, y->is_damaged),
                         COMPARE(y->last_ticks, x->last_ticks),
                         COMPARE(x->owner, y->owner),
                         COMPARE(x->index, y->index)};
    for (size_t i = 0; i < GPM_COUNT(order); i++)
        if (order[i])
            return order[i];
    return 0;
}

static bool is_same_rank(const struct gpm_journal_info *a, const struct gpm_journal_info *b)
{
    return a->run == b->run && a->rank == b->rank;
}

static bool is_same_process(const struct gpm_journal_info *a, const struct gpm_journal_info *b)
{
    return is_same_rank(a, b) && a->pid == b->pid && a->lifetime.start_ns == b->lifetime.start_ns;
}

/* Sorts, and keeps the best of the journals that are the same. */
static void keep_best(struct gpm_array *journals, bool (*is_same)(const struct gpm_journal_info *,
                                                                  const struct gpm_journal_info *))
{
    gpm_array_sort(journals, by_run_rank_and_preference);
    size_t kept = 0;
    for (size_t i = 0; i < journals->count; i++)
        if (!kept || !is_same(info_at(journals, kept - 1), info_at(journals, i)))
            *info_at(journals, kept++) = *info_at(journals, i);
    journals->count = kept;
}

static size_t end_of_run(const struct gpm_array *journals, size_t first)
{
    size_t end = first;
    while (end < journals->count && info_at(journals, end)->run == info_at(journals, first)->run)
        end++;
    return end;
}

static size_t count_runs(const struct gpm_array *journals)
{
    size_t runs = 0;
    for (size_t first = 0; first < journals->count; first = end_of_run(journals, first))
        runs++;
    return runs;
}

/* Of the runs that share an ID the last keeps it, and each of the others gets one of its own. */
static void split_run(struct gpm_journal_info *infos, size_t count)
{
    struct gpm_lifetime *processes = gpm_or_exit(calloc(count, sizeof *processes));
    for (size_t i = 0; i < count; i++) {
        processes[i] = infos[i].lifetime;
        processes[i].index = i;
    }
    size_t runs = gpm_split_runs(processes, count);
    uint64_t id = 0;
    for (size_t i = 0; i < count && processes[i].run + 1 < runs; i++) {
        if (!i || processes[i].run != processes[i - 1].run)
            id = gpm_hash((int64_t[]){processes[i].start_ns, infos[processes[i].index].pid}, 16);
        infos[processes[i].index].run = id;
    }
    free(processes);
}

size_t gpm_journal_index_deduplicate(struct gpm_array *journals)
{
    adopt_agreed_run_ids(journals);
    keep_best(journals, is_same_process);
    for (size_t first = 0, end; first < journals->count; first = end) {
        end = end_of_run(journals, first);
        split_run(info_at(journals, first), end - first);
    }
    gpm_array_sort(journals, by_run_rank_and_preference);
    return count_runs(journals);
}

size_t gpm_journal_index_drop_helpers(struct gpm_array *journals)
{
    size_t kept = 0;
    for (size_t i = 0; i < journals->count; i++)
        if (!info_at(journals, i)->is_helper)
            *info_at(journals, kept++) = *info_at(journals, i);
    if (kept)
        journals->count = kept;
    return count_runs(journals);
}

void gpm_journal_index_print_runs(const struct gpm_array *journals, FILE *stream)
{
    for (size_t first = 0, end = 0; first < journals->count; first = end) {
        const struct gpm_journal_info *info = info_at(journals, first);
        end = end_of_run(journals, first);
        char when[32];
        struct tm local;
        if (!localtime_r(&(time_t){info->started}, &local) ||
            !strftime(when, sizeof when, "%F %T", &local))
            when[0] = '\0';
        fprintf(stream, "%016" PRIx64 "  %s  %zu of %d ranks of %s\n", info->run, when, end - first,
                info->ranks, info->program);
    }
}

void gpm_journal_index_print_processes(const struct gpm_array *journals, FILE *stream)
{
    fputs("run\trank\tranks\tpid\tstart_ns\tseen_ns\tlive\tended\tbackup\thelper\tprogram\n",
          stream);
    for (size_t i = 0; i < journals->count; i++) {
        const struct gpm_journal_info *info = info_at(journals, i);
        fprintf(stream,
                "%016" PRIx64 "\t%d\t%d\t%d\t%" PRId64 "\t%" PRId64 "\t%d\t%d\t%d\t%d\t%s\n",
                info->run, info->rank, info->ranks, info->pid, info->lifetime.start_ns,
                info->lifetime.end_ns, info->is_live, info->has_ended, info->is_backup,
                info->is_helper, info->program);
    }
}

static bool is_selected(const struct gpm_journal_info *info, const struct gpm_array *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        if (info->run == *(uint64_t *)gpm_array_at(runs, i))
            return true;
    return false;
}

void gpm_journal_index_select_runs(struct gpm_array *journals, const struct gpm_array *runs)
{
    size_t kept = 0;
    for (size_t i = 0; i < journals->count; i++) {
        struct gpm_journal_info info = *info_at(journals, i);
        if (is_selected(&info, runs)) {
            info.run = *(uint64_t *)runs->items;
            *info_at(journals, kept++) = info;
        }
    }
    journals->count = kept;
    keep_best(journals, is_same_rank);
}

uint32_t gpm_journal_index_job_size(const struct gpm_array *journals)
{
    int32_t ranks = 0;
    for (size_t i = 0; i < journals->count; i++)
        ranks = GPM_MAX(ranks, info_at(journals, i)->ranks);
    return (uint32_t)ranks;
}

struct gpm_wall_clock gpm_journal_index_wall_clock(const struct gpm_array *journals)
{
    int64_t first_ns = info_at(journals, 0)->lifetime.start_ns;
    struct gpm_wall_clock clock = {.earliest_ns = first_ns, .lowest_rank_ns = first_ns};
    for (size_t i = 0; i < journals->count; i++) {
        if (info_at(journals, i)->is_aligned)
            return (struct gpm_wall_clock){0};
        clock.earliest_ns = GPM_MIN(clock.earliest_ns, info_at(journals, i)->lifetime.start_ns);
    }
    return clock;
}

static const char *why_unused(const struct gpm_journal_reader *reader,
                              const struct gpm_journal_info *of_same_rank)
{
    if (reader->header.is_helper)
        return "it is of a rank's helper process, which --list shows as a run of its own";
    if (of_same_rank && of_same_rank->pid == reader->header.pid &&
        of_same_rank->lifetime.start_ns == reader->header.start_wall_ns)
        return "it is a copy, and no newer than the one that is used";
    return "it is of another run, or of another process with that rank; --list shows the runs";
}

static int by_rank(const void *rank, const void *info)
{
    return COMPARE(*(const int32_t *)rank, ((const struct gpm_journal_info *)info)->rank);
}

void gpm_journal_index_report_unused(const struct gpm_array *journals,
                                     const struct gpm_array *readers, int owner)
{
    for (size_t i = 0; i < readers->count; i++) {
        const struct gpm_journal_reader *reader = gpm_array_at(readers, i);
        const struct gpm_journal_info *used =
            bsearch(&reader->header.rank, journals->items, journals->count, sizeof *used, by_rank);
        if (!used || used->owner != owner || used->index != i)
            gpm_log("passing over the journal of rank %d in %s: %s", reader->header.rank,
                    reader->path, why_unused(reader, used));
    }
}
