#include "writers/summary/nccl_hangs.h"

#include "writers/samples/frames.h"
#include "writers/summary/text_format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_HANGS = 3, MAX_GROUPS = 4, MAX_LISTED_RANKS = 4, MAX_FRAMES = 4 };

/* In a mismatch, the members that called the same; otherwise, all that called. */
static bool is_alike(const struct gpm_nccl_hangs_row *a, const struct gpm_nccl_hangs_row *b)
{
    return a->has_called == b->has_called &&
           (a->reason != GPM_HANG_MISMATCH ||
            (a->function == b->function && a->bytes == b->bytes && a->peer == b->peer));
}

/* Prints the ranks that are like `first`, and returns how many they are. */
static size_t print_ranks(const struct gpm_nccl_hangs_row *first,
                          const struct gpm_nccl_hangs_row *end)
{
    size_t count = 0;
    for (const struct gpm_nccl_hangs_row *each = first; each < end; each++)
        count += is_alike(first, each);
    fprintf(stderr, "    rank%s", count > 1 ? "s" : "");
    size_t listed = 0;
    for (const struct gpm_nccl_hangs_row *each = first; each < end && listed < MAX_LISTED_RANKS;
         each++)
        if (is_alike(first, each))
            fprintf(stderr, "%s %" PRId64, listed++ ? "," : "", each->rank);
    if (count > listed)
        fprintf(stderr, " and %zu more", count - listed);
    return count;
}

static void print_stack(const struct gpm_last_places *places, int64_t rank)
{
    const struct gpm_name_tables *names = places->names;
    int64_t at = GPM_UNKNOWN;
    for (size_t i = 0; i < places->ranks.count; i++)
        if (gpm_last_place(places, i)->row.rank == rank)
            at = gpm_last_place(places, i)->row.frame;
    for (int printed = 0; at >= 0 && printed < MAX_FRAMES;
         at = gpm_names_frame(names, at)->parent) {
        const struct gpm_frames_row *frame = gpm_names_frame(names, at);
        if (gpm_names_function(names, frame->function)->kind == GPM_C_LIBRARY)
            continue;
        if (printed++)
            fputs("        called from", stderr);
        else
            fprintf(stderr, "      rank %" PRId64 " is in", rank);
        fprintf(stderr, " %s", gpm_format_function_row(names, frame->function).text);
        if (frame->line > 0)
            fprintf(
                stderr, " at %s:%" PRId64,
                gpm_format_name(basename(gpm_names_text(names, frame->file)), GPM_NAME_WIDTH).text,
                frame->line);
        fputc('\n', stderr);
    }
}

static void print_call(const struct gpm_name_tables *names, const struct gpm_nccl_hangs_row *first,
                       const struct gpm_nccl_hangs_row *end)
{
    const struct gpm_nccl_hangs_row *known = first;
    int64_t age_ns = first->age_ns;
    for (const struct gpm_nccl_hangs_row *each = first; each < end; each++) {
        if (!is_alike(first, each))
            continue;
        age_ns = GPM_MIN(age_ns, each->age_ns);
        known = known->function < 0 ? each : known;
    }
    fprintf(stderr, " called %s",
            known->function < 0 ? "it"
                                : gpm_format_string(names, known->function, GPM_NAME_WIDTH).text);
    if (known->bytes >= 0 && known->reason == GPM_HANG_MISMATCH)
        fprintf(stderr, " of %" PRId64 " bytes", known->bytes);
    else if (known->bytes >= 0)
        fprintf(stderr, " of %s", gpm_format_bytes(known->bytes).text);
    if (known->peer >= 0 && known->number >= 0)
        fprintf(stderr, " with root %" PRId64, known->peer);
    const int64_t caller = known->node >= 0 ? gpm_names_node(names, known->node)->parent : -1;
    if (caller >= 0)
        fprintf(stderr, " in %s",
                gpm_format_string(names, gpm_names_node(names, caller)->name, GPM_NAME_WIDTH).text);
    if (age_ns >= 0)
        fprintf(stderr, ", %s earlier", gpm_format_time(age_ns).text);
    fputc('\n', stderr);
}

static void print_hang(const struct gpm_last_places *places, const struct gpm_nccl_hangs_row *first,
                       const struct gpm_nccl_hangs_row *end)
{
    static const char *const reasons[] = {[GPM_HANG_MISSING_RANK] = "a rank is missing",
                                          [GPM_HANG_MISMATCH] = "the calls differ",
                                          [GPM_HANG_UNFINISHED] = "it has not finished"};
    if (first->number >= 0)
        fprintf(stderr, "  collective %" PRId64, first->number);
    else
        fputs("  a message", stderr);
    fprintf(stderr, " on communicator %s: %s\n",
            gpm_format_string(places->names, first->communicator, GPM_NAME_WIDTH).text,
            reasons[first->reason]);
    const struct gpm_nccl_hangs_row *groups[MAX_GROUPS];
    size_t group_count = 0;
    for (const struct gpm_nccl_hangs_row *each = first; each < end && group_count < MAX_GROUPS;
         each++) {
        bool is_new = true;
        for (size_t i = 0; i < group_count; i++)
            is_new &= !is_alike(groups[i], each);
        if (!is_new)
            continue;
        groups[group_count++] = each;
        const size_t count = print_ranks(each, end);
        if (each->has_called) {
            print_call(places->names, each, end);
            continue;
        }
        fprintf(stderr, " %s not called %s\n", count > 1 ? "have" : "has",
                first->number >= 0 ? "it" : "its side of it");
        print_stack(places, each->rank);
    }
    if (first->number >= 0 && first->size > end - first)
        fprintf(stderr,
                "    %" PRId64 " of its %" PRId64 " members left no record of their calls\n",
                first->size - (end - first), first->size);
}

void gpm_print_nccl_hangs(const struct gpm_nccl_hangs *hangs, const struct gpm_last_places *places)
{
    if (!hangs->rows.count)
        return;
    const struct gpm_nccl_hangs_row *first = hangs->rows.items,
                                    *last = first + hangs->rows.count - 1;
    fputs("Stuck in NCCL\n", stderr);
    for (const struct gpm_nccl_hangs_row *end = first; first <= last && first->hang < MAX_HANGS;
         first = end) {
        while (end <= last && end->hang == first->hang)
            end++;
        print_hang(places, first, end);
    }
    if (last->hang >= MAX_HANGS)
        fprintf(stderr, "  and %" PRId64 " more: see /nccl_hangs\n", last->hang + 1 - MAX_HANGS);
}
