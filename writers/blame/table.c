#include "writers/blame/table.h"

#include "writers/fatal.h"
#include "writers/samples/frames.h"

enum part_type { BY_RANK, BY_WAITING_NODE, BY_FRAME, PART_TYPES };

/* What one rank, waiting node or frame has of a row's cost. */
struct part {
    size_t row;
    enum part_type type;
    int64_t value, cost_ns;
    int64_t late_rank_ns, mean_ns;
};

void gpm_blame_init(struct gpm_blame *blame, const struct gpm_name_tables *names)
{
    *blame = (struct gpm_blame){.names = names,
                                .rows = GPM_ARRAY_OF(struct gpm_blame_row),
                                .index = GPM_MAP_OF(size_t),
                                .parts = GPM_MAP_OF(struct part)};
}

static size_t row_for(struct gpm_blame *blame, const struct gpm_blame_row *charge)
{
    const int64_t rest[] = {charge->loss, charge->cause, charge->late_role, charge->waiting_role};
    const uint64_t place = (uint64_t)charge->node << 32 | (uint32_t)charge->function;
    size_t *number = gpm_or_fail(gpm_map_put(&blame->index, gpm_hash(rest, sizeof rest), place));
    if (!*number) {
        struct gpm_blame_row *row = gpm_or_fail(gpm_array_add(&blame->rows, 1));
        *row = *charge;
        row->cost_ns = row->ranks = 0;
        *number = blame->rows.count;
    }
    return *number - 1;
}

void gpm_blame_charge(struct gpm_blame *blame, struct gpm_blame_row charge)
{
    if (charge.cost_ns <= 0)
        return;
    if (charge.frame >= 0)
        charge.function = gpm_names_frame(blame->names, charge.frame)->function;
    const size_t number = row_for(blame, &charge);
    struct gpm_blame_row *row = gpm_array_at(&blame->rows, number);
    charge.cost_ns = GPM_MIN(charge.cost_ns, INT64_MAX - row->cost_ns);
    row->cost_ns += charge.cost_ns;
    const int64_t values[PART_TYPES] = {charge.late_rank, charge.waiting_node, charge.frame};
    for (enum part_type type = 0; type < PART_TYPES; type++) {
        struct part *part = gpm_or_fail(
            gpm_map_put(&blame->parts, number * PART_TYPES + type + 1, (uint64_t)values[type]));
        row->ranks += type == BY_RANK && !part->cost_ns;
        *part = (struct part){.row = number,
                              .type = type,
                              .value = values[type],
                              .cost_ns = part->cost_ns + charge.cost_ns,
                              .late_rank_ns = charge.late_rank_ns,
                              .mean_ns = charge.mean_ns};
    }
}

/* Fills in each row's rank, waiting node and frame with those that have most of its cost. */
static void choose_greatest_parts(struct gpm_blame *blame)
{
    struct gpm_array greatest = GPM_ARRAY_OF(struct part[PART_TYPES]);
    struct part(*of_row)[PART_TYPES] = gpm_or_fail(gpm_array_add(&greatest, blame->rows.count));
    const struct part *part;
    for (size_t cursor = 0; (part = gpm_map_next(&blame->parts, &cursor));) {
        struct part *best = &of_row[part->row][part->type];
        if (part->cost_ns > best->cost_ns ||
            (part->cost_ns == best->cost_ns && part->value < best->value))
            *best = *part;
    }
    for (size_t i = 0; i < blame->rows.count; i++) {
        struct gpm_blame_row *row = gpm_array_at(&blame->rows, i);
        row->late_rank = of_row[i][BY_RANK].value;
        row->late_rank_cost_ns = of_row[i][BY_RANK].cost_ns;
        row->late_rank_ns = of_row[i][BY_RANK].late_rank_ns;
        row->mean_ns = of_row[i][BY_RANK].mean_ns;
        row->waiting_node = of_row[i][BY_WAITING_NODE].value;
        row->frame = of_row[i][BY_FRAME].value;
    }
    gpm_array_clear(&greatest);
}

static int by_cost(const void *a, const void *b)
{
    const struct gpm_blame_row *x = a, *y = b;
    size_t key_width = gpm_schema_key_width(GPM_TABLE_blame);
    if (x->cost_ns != y->cost_ns)
        return x->cost_ns < y->cost_ns ? 1 : -1;
    return gpm_schema_compare_keys(a, b, &key_width);
}

void gpm_blame_write(struct gpm_blame *blame, struct gpm_hdf5_file *file)
{
    if (!blame->rows.count)
        return;
    choose_greatest_parts(blame);
    gpm_map_clear(&blame->index);
    gpm_map_clear(&blame->parts);
    gpm_array_sort(&blame->rows, by_cost);
    gpm_hdf5_append_rows(file, GPM_TABLE_blame, blame->rows.items, blame->rows.count);
}
