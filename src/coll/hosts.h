/* Where a group's ranks are, and the teams that a plan can narrow itself to.
 *
 * Every rank can make the same map by itself, with no message. */
#pragma once

#include "base/base.h"

/* The ranks, cut into parts. Parts are in the order of their lowest ranks. A rank's *place* is the
 * number of lower ranks in its part, and the one at place 0 *leads* the part. */
typedef struct {
    int count;
    int largest;   /* the most ranks in a part */
    bool subtrees; /* each part is an aligned subtree, so its start is its first rank */
    int *members;  /* the ranks, part after part */
    int *starts;   /* where each part begins in `members`, and then where the last ends */
    int *part_of;  /* by rank */
    int *place_of; /* by rank */
} weft_partition;

typedef struct weft_host_map {
    int size;
    weft_partition hosts;
    weft_partition units; /* the largest aligned subtrees that each lie on one host */
    int width;            /* the greatest at which every aligned subtree lies on one host */
    int cycle_count;
    int *cycles; /* one index from each cycle of hosts.members, as a permutation, that moves any */
} weft_host_map;

/* Ranks share a host if this gives them the same number, which is not negative. */
typedef int weft_host_of_rank(const void *context, int rank);

/* A map's arrays are in storage that several processes may share, each at its own address. One of
 * them fills it, and then none changes it. */
size_t weft_host_map_bytes(int size);
void weft_host_map_fill(void *zeros, int size, weft_host_of_rank *host_of, const void *context);
weft_host_map weft_host_map_in(void *filled);

static inline int weft_part_size(const weft_partition *parts, int part)
{
    return parts->starts[part + 1] - parts->starts[part];
}

/* The rank at `place`, counting round and round in a part that is too small. */
static inline int weft_member_at(const weft_partition *parts, int part, int place)
{
    return parts->members[parts->starts[part] + place % weft_part_size(parts, part)];
}

/* Where a rank is in `members`. */
static inline int weft_position_of(const weft_partition *parts, int rank)
{
    return parts->starts[parts->part_of[rank]] + parts->place_of[rank];
}

/* Whether the ranks of every host are consecutive. */
static inline bool weft_is_placed_in_blocks(const weft_host_map *map)
{
    return map->cycle_count == 0;
}

/* Either the ranks of one part, or one rank from each part: the one at `place`, counting round and
 * round in a part that is too small. */
typedef struct {
    const weft_partition *parts;
    bool across;
    int part;
    int place;
    int rank; /* in the team, or -1 for a rank that is not in it */
    int size;
} weft_team;

/* The team of `rank`'s own part. */
static inline weft_team weft_team_within(const weft_partition *parts, int rank)
{
    const int part = parts->part_of[rank];
    return (weft_team){
        .parts = parts,
        .part = part,
        .rank = parts->place_of[rank],
        .size = weft_part_size(parts, part),
    };
}

/* The team of every part's rank at `place`, as `rank` sees it. */
static inline weft_team weft_team_across(const weft_partition *parts, int rank, int place)
{
    const weft_team own = weft_team_within(parts, rank);
    return (weft_team){
        .parts = parts,
        .across = true,
        .place = place,
        .rank = own.rank == place % own.size ? own.part : -1,
        .size = parts->count,
    };
}

/* The rank in the whole group of a team's rank `index`. */
static inline int weft_team_member(const weft_team *team, int index)
{
    const weft_partition *parts = team->parts;
    if (team->across) {
        return weft_member_at(parts, index, team->place);
    }
    return parts->members[parts->starts[team->part] + index];
}
