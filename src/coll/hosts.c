#include "coll/hosts.h"

#include "base/hash.h"

/* Numbers the hosts in the order of their lowest ranks. `lowest` is twice `size` zeros, which serve
 * as a hash table of each host's lowest rank + 1, so that the process's own heap does not grow. */
static void number_hosts(weft_host_of_rank *host_of, const void *context, int size, int *lowest,
                         weft_partition *parts)
{
    const size_t buckets = 2 * (size_t)size;
    for (int rank = 0; rank < size; rank++) {
        const int host = host_of(context, rank);
        size_t bucket = weft_mix(host) % buckets;
        while (lowest[bucket] && host_of(context, lowest[bucket] - 1) != host) {
            bucket = (bucket + 1) % buckets;
        }
        parts->part_of[rank] = lowest[bucket] ? parts->part_of[lowest[bucket] - 1] : parts->count++;
        lowest[bucket] = lowest[bucket] ? lowest[bucket] : rank + 1;
    }
    memset(lowest, 0, buckets * sizeof *lowest);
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

/* The storage has a map, whose pointers suit only the process that filled it, and then the arrays.
 */
weft_host_map weft_host_map_in(void *filled)
{
    weft_host_map *stored = filled;
    weft_host_map map = *stored;
    const size_t length = (size_t)map.size + 1;
    int *rest = lay_out(&map.hosts, (int *)(stored + 1), length);
    map.cycles = lay_out(&map.units, rest, length);
    return map;
}

size_t weft_host_map_bytes(int size)
{
    return sizeof(weft_host_map) + (4 + 4 + 1) * ((size_t)size + 1) * sizeof(int);
}

void weft_host_map_fill(void *zeros, int size, weft_host_of_rank *host_of, const void *context)
{
    weft_host_map *map = zeros;
    map->size = size;
    *map = weft_host_map_in(map);
    number_hosts(host_of, context, size, map->units.members, &map->hosts);
    number_units(map->hosts.part_of, size, &map->units);
    list_members(&map->hosts, size);
    list_members(&map->units, size);
    find_cycles(map);
    map->width = map->units.starts[1];
    for (int unit = 2; unit < map->units.count; unit++) {
        const int first = map->units.starts[unit];
        map->width = (int)weft_min(map->width, first & -first);
    }
}
