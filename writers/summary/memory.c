#include "writers/summary/memory.h"

#include "writers/summary/table.h"

#include <stdio.h>
#include <string.h>

static void print_peaks(struct gpm_totals *totals)
{
    struct gpm_rank_stats rss = totals->rss_peak_bytes;
    if (rss.ranks || totals->metrics[GPM_MEMORY_PEAK].entries.count)
        gpm_print_heading("Memory peaks", "", gpm_format_bytes);
    gpm_print_top_rows(totals, GPM_MEMORY_PEAK, 3, gpm_format_bytes);
    if (rss.ranks)
        gpm_print_row(totals, "process (RSS)", &rss, gpm_format_bytes, "");
    const char *pool = gpm_names_metadata(totals->names, GPM_METADATA_MEMORY_POOL);
    if (pool && totals->gpu_ns.sum > 0 && totals->metrics[GPM_MEMORY_PEAK].entries.count)
        gpm_print_line("  GPU peaks are %s's pool, of which the program may use much less.",
                       gpm_format_name(pool, 24).text);
}

/* Tells apart allocations that share a label, and is empty for others. A long call path loses
 * its beginning. */
static struct gpm_short_text format_origin(const struct gpm_totals *totals, int64_t label,
                                           int64_t origin)
{
    struct gpm_short_text result = {""}, path = {""};
    if (!gpm_totals_has_several_origins(totals, label))
        return result;
    if (origin < 0)
        return (struct gpm_short_text){" (allocated at top level)"};
    while (origin >= 0 && strlen(path.text) < GPM_NAME_WIDTH) {
        const struct gpm_nodes_row *node = gpm_names_node(totals->names, origin);
        snprintf(result.text, sizeof result.text, "%.200s%s%.200s",
                 gpm_format_string(totals->names, node->name, GPM_NAME_WIDTH).text,
                 *path.text ? "/" : "", path.text);
        path = result;
        origin = node->parent;
    }
    snprintf(result.text, sizeof result.text, " (allocated in %s%.400s)", origin < 0 ? "" : ".../",
             path.text);
    return result;
}

static struct gpm_short_text format_allocation(const struct gpm_totals *totals,
                                               const struct gpm_allocation_key *allocation)
{
    int64_t space = allocation->space, label = allocation->label;
    struct gpm_short_text result;
    snprintf(result.text, sizeof result.text, "%.200s%s[%.200s]",
             gpm_format_string(totals->names, label, 24).text,
             *gpm_names_text(totals->names, label) ? " " : "",
             space < 0 ? "unknown" : gpm_format_string(totals->names, space, 24).text);
    return result;
}

/* For a run that may have been killed for memory. */
static void print_alive(struct gpm_totals *totals)
{
    size_t count = 5;
    const struct gpm_rank_stats *rows =
        gpm_stats_table_top(&totals->metrics[GPM_ALIVE_BYTES], &count);
    if (count)
        gpm_print_heading("Alive at the end", "blocks", gpm_format_bytes);
    for (const struct gpm_rank_stats *row = rows; row < rows + count; row++)
        gpm_print_row(
            totals, format_allocation(totals, &row->key.allocation).text, row, gpm_format_bytes,
            format_origin(totals, row->key.allocation.label, row->key.allocation.origin).text);
}

static void print_copies(struct gpm_totals *totals)
{
    size_t count = 1;
    const struct gpm_rank_stats *copy =
        gpm_stats_table_top(&totals->metrics[GPM_COPY_BYTES], &count);
    if (count)
        gpm_print_line(
            "Most copied: %s%s in all, from %s%s to %s%s", copy->bounded ? "at most " : "",
            gpm_format_bytes((int64_t)copy->sum).text,
            format_allocation(totals, &copy->key.copy.from).text,
            format_origin(totals, copy->key.copy.from.label, copy->key.copy.from.origin).text,
            format_allocation(totals, &copy->key.copy.to).text,
            format_origin(totals, copy->key.copy.to.label, copy->key.copy.to.origin).text);
}

static void print_uvm(struct gpm_totals *totals)
{
    static const char *const remarks[] = {
        [GPM_CERTAIN] = "", [GPM_AMBIGUOUS] = " (cause ambiguous)", [GPM_UNATTRIBUTED] = ""};
    static const char *const directions[] = {
        [GPM_HTOD] = "to GPU", [GPM_DTOH] = "to host", [GPM_DTOD] = "GPU to GPU"};
    size_t count = SIZE_MAX;
    const struct gpm_rank_stats *rows =
        gpm_stats_table_top(&totals->metrics[GPM_UVM_TOTAL], &count);
    bool is_whole = !totals->gpu_stopped_ns.ranks;
    if (!count)
        return;
    fprintf(stderr, "Unified memory moved in %s:", is_whole ? "all" : "part of the run");
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "%s %s %s", i ? "," : "", gpm_format_bytes((int64_t)rows[i].sum).text,
                directions[rows[i].key.direction]);
    fputc('\n', stderr);

    count = 3;
    rows = gpm_stats_table_top(&totals->metrics[GPM_UVM_BYTES], &count);
    for (const struct gpm_rank_stats *row = rows; row < rows + count; row++) {
        const struct gpm_transfer_key *transfer = &row->key.transfer;
        const char *cause =
            transfer->attribution == GPM_UNATTRIBUTED ? "(cause unknown)" : "(host code)";
        const char *label = gpm_names_text(totals->names, transfer->label);
        if (transfer->cause >= 0)
            cause = gpm_names_text(totals->names, transfer->cause);
        gpm_print_line("  %s %10s %8s  %s%s%s",
                       gpm_format_padded_name(cause, GPM_NAME_COLUMN - 1).text,
                       directions[transfer->direction], gpm_format_bytes((int64_t)row->sum).text,
                       gpm_format_name(*label ? label : "(no allocation)", 30).text,
                       format_origin(totals, transfer->label, transfer->origin).text,
                       remarks[transfer->attribution]);
    }
}

void gpm_print_memory(struct gpm_totals *totals)
{
    print_peaks(totals);
    print_alive(totals);
    print_copies(totals);
    print_uvm(totals);
}
