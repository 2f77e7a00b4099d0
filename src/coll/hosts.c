#include "coll/hosts.h"

#include "base/error.h"

#include <stdlib.h>

/* Numbers the hosts in the order of their lowest ranks. */
static int number_hosts(const int *hosts, int size, weft_partition *parts)
{
    size_t limit = 1;
    for (int rank = 0; rank < size; rank++) {
        limit = weft_max(limit, (size_t)hosts[rank] + 1);
    }
    int *ordinal = calloc(limit, sizeof *ordinal); /* from 1, and 0 for a host not yet seen */
    if (!ordinal) {
        return weft_fail_memory(limit * sizeof *ordinal);
    }
    for (int rank = 0; rank < size; rank++) {
        if (ordinal[hosts[rank]] == 0) {
            ordinal[hosts[rank]] = ++parts->count;
        }
        parts->part_of[rank] = ordinal[hosts[rank]] - 1;
    }
    free(ordinal);
    return MPI_SUCCESS;
}

/* The end of the largest aligned subtree that begins at `first` and stays on its host. */
static int end_of_unit(const int *hosts, int size, int first)
{
    int end = first + 1;
    for (int64_t width = 1; end < size && !(first & width); width *= 2) {
        const int further = (int)weft_min(first + 2 * width, size);
        for (int rank = end; rank < further; rank++) {
            if (hosts[rank] != hosts[first]) {
                return end;
            }
        }
        end = further;
    }
    return end;
}

static void number_units(const int *hosts, int size, weft_partition *parts)
{
    parts->subtrees = true;
    for (int rank = 0; rank < size; parts->count++) {
        for (const int end = end_of_unit(hosts, size, rank); rank < end; rank++) {
            parts->part_of[rank] = parts->count;
        }
    }
}

/* Fills in the rest of a partition from its `count` and `part_of`. */
static void list_members(weft_partition *parts, int size)
{
    int *sizes = parts->starts + 1;
    for (int rank = 0; rank < size; rank++) {
        parts->place_of[rank] = sizes[parts->part_of[rank]]++;
    }
    for (int part = 0; part < parts->count; part++) {
        parts->largest = (int)weft_max(parts->largest, sizes[part]);
        parts->starts[part + 1] += parts->starts[part];
    }
    for (int rank = 0; rank < size; rank++) {
        parts->members[parts->starts[parts->part_of[rank]] + parts->place_of[rank]] = rank;
    }
}

/* The list grows more slowly than the search advances, so its array also marks what was seen. */
static void find_cycles(weft_host_map *map)
{
    const int *next = map->hosts.members;
    int *seen = map->cycles;
    for (int first = 0; first < map->size; first++) {
        if (seen[first] || next[first] == first) {
            continue;
        }
        for (int index = next[first]; index != first; index = next[index]) {
            seen[index] = true;
        }
        map->cycles[map->cycle_count++] = first;
    }
}

/* Gives a partition its four arrays, and returns the storage that follows them. */
static int *lay_out(weft_partition *parts, int *storage, size_t length)
{
    parts->members = storage;
    parts->starts = storage + length;
    parts->part_of = storage + 2 * length;
    parts->place_of = storage + 3 * length;
    return storage + 4 * length;
}

int weft_host_map_new(const int *hosts, int size, weft_host_map **made)
{
    *made = NULL;
    if (end_of_unit(hosts, size, 0) == size) {
        return MPI_SUCCESS;
    }
    const size_t length = (size_t)size + 1;
    const size_t bytes = sizeof **made + (4 + 4 + 1) * length * sizeof(int);
    weft_host_map *map = calloc(1, bytes);
    if (!map) {
        return weft_fail_memory(bytes);
    }
    map->size = size;
    int *rest = lay_out(&map->hosts, map->storage, length);
    map->cycles = lay_out(&map->units, rest, length);

    const int error = number_hosts(hosts, size, &map->hosts);
    if (error) {
        free(map);
        return error;
    }
    number_units(hosts, size, &map->units);
    list_members(&map->hosts, size);
    list_members(&map->units, size);
    find_cycles(map);
    map->width = map->units.starts[1];
    for (int unit = 2; unit < map->units.count; unit++) {
        const int first = map->units.starts[unit];
        map->width = (int)weft_min(map->width, first & -first);
    }
    *made = map;
    return MPI_SUCCESS;
}
