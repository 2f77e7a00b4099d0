#include "coll/hierarchy.h"

#include "base/error.h"

#include <stdlib.h>

void weft_levels_extend(weft_levels *levels, int64_t width, int radix)
{
    while (levels->widths[levels->count] < width) {
        const int64_t last = levels->widths[levels->count];
        int64_t next = 2 * last;
        while (next < width && next < radix * last) {
            next *= 2;
        }
        levels->widths[++levels->count] = next;
    }
}

/* Whether two ranks share their `depth` largest domains. */
static bool are_together(const weft_locality *where, int a, int b, int depth)
{
    for (int domain = 0; where && domain < depth; domain++) {
        if (where[a].domains[domain] != where[b].domains[domain]) {
            return false;
        }
    }
    return true;
}

/* The greatest width at which no aligned subtree leaves its domain. */
static int width_within(const weft_locality *where, int size, int depth)
{
    int width = size;
    for (int rank = 1; rank < size; rank++) {
        if (!are_together(where, rank - 1, rank, depth)) {
            width = (int)weft_min(width, rank & -rank);
        }
    }
    return width;
}

/* A domain's edge ends a level, unless that would combine only two subtrees. */
static void find_levels(weft_levels *levels, const weft_locality *where, int size, int radix)
{
    levels->widths[0] = 1;
    for (int depth = WEFT_DOMAINS; depth > 0; depth--) {
        const int width = width_within(where, size, depth);
        const int64_t last = levels->widths[levels->count];
        if (width < size && width >= 4 * last && size > radix * last) {
            weft_levels_extend(levels, width, radix);
        }
    }
    weft_levels_extend(levels, size, radix);
}

static int by_locality(const void *left, const void *right, void *context)
{
    const weft_locality *where = context;
    const int a = *(const int *)left;
    const int b = *(const int *)right;
    for (int domain = 0; domain < WEFT_DOMAINS; domain++) {
        if (where[a].domains[domain] != where[b].domains[domain]) {
            return where[a].domains[domain] - where[b].domains[domain];
        }
    }
    return a - b;
}

/* The ranks that have no parent yet, in the order of their localities. */
typedef struct {
    const weft_locality *where;
    int *ranks;
    int count;
} orphans;

/* Where those end that share a domain with the one at `first`. */
static int end_of_domain(const orphans *left, int first, int depth)
{
    int end = first + 1;
    while (end < left->count &&
           are_together(left->where, left->ranks[first], left->ranks[end], depth)) {
        end++;
    }
    return end;
}

static int most_in_a_domain(const orphans *left, int depth)
{
    int most = 0;
    for (int first = 0, end; first < left->count; first = end) {
        end = end_of_domain(left, first, depth);
        most = (int)weft_max(most, end - first);
    }
    return most;
}

/* Cuts each domain into equal groups of at most `radix`, whose first ranks adopt the others. */
static void adopt(orphans *left, int depth, int radix, int *parents)
{
    int kept = 0;
    for (int first = 0, end; first < left->count; first = end) {
        end = end_of_domain(left, first, depth);
        const int groups = (end - first + radix - 1) / radix;
        const int each = (end - first + groups - 1) / groups;
        for (int at = first; at < end; at++) {
            const int rank = left->ranks[at];
            if ((at - first) % each == 0) {
                left->ranks[kept++] = rank;
            }
            parents[rank] = left->ranks[kept - 1];
        }
    }
    left->count = kept;
}

/* A kind of domain has no level of its own if those of the next larger kind are small enough. */
static void find_tree(weft_hierarchy *tree, const weft_locality *where, int size, int radix)
{
    orphans left = {where, tree->children, size};
    for (int rank = 0; rank < size; rank++) {
        left.ranks[rank] = rank;
    }
    if (where) {
        qsort_r(left.ranks, size, sizeof *left.ranks, by_locality, (void *)where);
    }
    for (int depth = WEFT_DOMAINS; depth >= 0; depth--) {
        while (most_in_a_domain(&left, depth) > 1 &&
               (depth == 0 || most_in_a_domain(&left, depth - 1) > radix)) {
            adopt(&left, depth, radix, tree->parents);
        }
    }
    tree->top = left.ranks[0];
    tree->parents[tree->top] = tree->top;
}

static void list_children(weft_hierarchy *tree, int size)
{
    for (int rank = 0; rank < size; rank++) {
        tree->starts[tree->parents[rank]] += rank != tree->top;
    }
    for (int rank = 1; rank <= size; rank++) {
        tree->starts[rank] += tree->starts[rank - 1];
    }
    for (int rank = size - 1; rank >= 0; rank--) {
        if (rank != tree->top) {
            tree->children[--tree->starts[tree->parents[rank]]] = rank;
        }
    }
}

int weft_hierarchy_new(const weft_locality *where, int size, bool crowded, weft_hierarchy **made)
{
    const size_t bytes = sizeof **made + (3 * (size_t)size + 1) * sizeof(int);
    weft_hierarchy *hierarchy = calloc(1, bytes);
    if (!hierarchy) {
        return weft_fail_memory(bytes);
    }
    hierarchy->parents = hierarchy->storage;
    hierarchy->children = hierarchy->parents + size;
    hierarchy->starts = hierarchy->children + size;
    const int radix = weft_most_in_one_group(crowded);
    find_levels(&hierarchy->levels, where, size, radix);
    find_tree(hierarchy, where, size, radix);
    list_children(hierarchy, size);
    *made = hierarchy;
    return MPI_SUCCESS;
}
