/* The algorithms, one a file. rules.h says where they are chosen.
 *
 * Every reduction combines ranks as an aligned binary tree: for seven ranks,
 * ((0+1)+(2+3))+((4+5)+6). In each, `data` may be `result`, and `segment` is a whole number of
 * elements. In the costs, n is the length of the data, and there are p ranks in u units on h hosts,
 * with up to k on each. */
#pragma once

#include "coll/blocks.h"
#include "coll/branch.h"
#include "coll/plan.h"

/* The most peers that a rank has transfers with between two waits, where it deals with each. */
enum {
    WEFT_PEERS_AT_ONCE = 16
};

/* The rank `distance` places round the ring from this one, where -p <= distance <= p. */
static inline int weft_ring_rank(const weft_plan *plan, int distance)
{
    const int rank = plan->rank + distance;
    return rank < 0 ? rank + plan->size : rank >= plan->size ? rank - plan->size : rank;
}

/* The first leaf of the tree that a rank's operand takes in. For rank p, the number of leaves.
 * `subtrees` is what weft_plan_subtrees gives. */
static inline int weft_first_leaf(const weft_partition *subtrees, int rank)
{
    return subtrees ? subtrees->starts[rank] : rank;
}

/* Whether leaves [first, middle) and [middle, end) are the two children of a node. */
static inline bool weft_are_siblings(int first, int middle, int end, int leaves)
{
    const int64_t width = middle - first;
    return !(first & (2 * width - 1)) && (size_t)end == weft_min(middle + width, leaves);
}

static inline int weft_ceiling_log(int count)
{
    return count > 1 ? 32 - __builtin_clz(count - 1) : 0;
}

/* As weft_plan_reduce, but `out` may be `left`, in which case `right` is overwritten. */
static inline void weft_merge(weft_plan *plan, weft_buffer out, weft_buffer left, weft_buffer right)
{
    const weft_buffer sum = weft_same_place(&out, &left) ? right : out;
    weft_plan_reduce(plan, sum, left, right);
    weft_plan_copy(plan, out, sum);
}

static inline weft_blocks weft_scratch_blocks(weft_plan *plan, size_t count, size_t each)
{
    return weft_equal_blocks(weft_plan_scratch(plan, weft_bytes(NULL, count * each)), each);
}

/* A block for each part, made of equal blocks that stand in the order of its `members`. */
static inline weft_blocks weft_blocks_of_parts(weft_blocks equal, const weft_partition *parts)
{
    equal.starts = parts->starts;
    return equal;
}

/* For a rank that has just `started` its transfers with one more peer. */
static inline void weft_wait_between_batches(weft_plan *plan, int started)
{
    if (started % WEFT_PEERS_AT_ONCE == 0) {
        weft_plan_wait(plan);
    }
}

typedef void weft_transfer(weft_plan *plan, weft_buffer buffer, int peer);

/* Starts the transfer of each peer's block, except this rank's own, and waits between batches. */
static inline void weft_transfer_each(weft_plan *plan, weft_transfer *verb, weft_blocks all,
                                      weft_peers peers)
{
    for (int i = 0; i < peers.count; i++) {
        if (i > 0 && i % WEFT_PEERS_AT_ONCE == 0) {
            weft_plan_wait(plan);
        }
        if (peers.first + i != plan->rank) {
            verb(plan, weft_block(all, i), peers.first + i);
        }
    }
}

void weft_barrier_dissemination(weft_plan *plan);
void weft_barrier_star(weft_plan *plan);

void weft_bcast_binomial(weft_plan *plan, weft_buffer data, int root, int radix);
void weft_bcast_ring(weft_plan *plan, weft_buffer data, int root);

/* `mine` may be this rank's block of `all`. Only the root need have the whole of that; another rank
 * that has it works there. Each waits. */
void weft_gather_binomial(weft_plan *plan, weft_buffer mine, weft_blocks all, int root, int radix);
void weft_scatter_binomial(weft_plan *plan, weft_blocks all, weft_buffer mine, int root, int radix);

/* Whether a gather or a scatter among so many ranks does better without the tree. In coll.c. */
bool weft_gathers_directly(int ranks, size_t block);

/* Only the root has `all`, and `mine` may be its block. */
void weft_gather_direct(weft_plan *plan, weft_buffer mine, weft_blocks all, int root);
void weft_scatter_direct(weft_plan *plan, weft_blocks all, weft_buffer mine, int root);

/* `mine` may be this rank's block of `all`. Each waits. */
typedef void weft_allgather_algorithm(weft_plan *plan, weft_buffer mine, weft_blocks all);
void weft_allgather_doubling(weft_plan *plan, weft_buffer mine, weft_blocks all);
void weft_allgather_ring(weft_plan *plan, weft_buffer mine, weft_blocks all);
void weft_allgather_tree(weft_plan *plan, weft_buffer mine, weft_blocks all);

/* Starts the transfers of step 1 to p - 1 of the ring. */
void weft_allgather_ring_step(weft_plan *plan, weft_buffer mine, weft_blocks all, int step);

/* For blocks of any lengths, in any places. `mine` may be this rank's block of `all`. */
void weft_allgatherv_doubling(weft_plan *plan, weft_buffer mine, weft_blocks all);
void weft_allgatherv_ring(weft_plan *plan, weft_buffer mine, weft_blocks all, size_t segment);

/* `outgoing` may be `incoming`. The pairwise one exchanges with the remote group, if there is one.
 */
typedef void weft_alltoall_algorithm(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming);
void weft_alltoall_bruck(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming);
void weft_alltoall_pairwise(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming);

/* Only the root has a `result`. */
void weft_reduce_binomial(weft_plan *plan, weft_buffer data, weft_buffer result, int root,
                          size_t segment);
void weft_reduce_ring(weft_plan *plan, weft_buffer data, weft_buffer result, int root,
                      size_t segment);

/* One segment of the binomial reduce, for which every rank has a `sum` to work in. Waits, and
 * returns where the root has the result: in `sum`, or in `mine` if it is alone. */
weft_buffer weft_reduce_segment(weft_plan *plan, weft_buffer mine, weft_buffer sum, int root);

void weft_allreduce_doubling(weft_plan *plan, const weft_partition *subtrees, weft_buffer data,
                             weft_buffer result);
void weft_allreduce_star(weft_plan *plan, weft_buffer data, weft_buffer result);
void weft_allreduce_direct(weft_plan *plan, weft_buffer data, weft_buffer result, size_t segment);
void weft_allreduce_ring(weft_plan *plan, weft_buffer data, weft_buffer result, size_t segment);

/* `result` may be this rank's own block of `data`. */
void weft_reduce_scatter_pair(weft_plan *plan, weft_blocks data, weft_buffer result);
void weft_reduce_scatter_ring(weft_plan *plan, weft_blocks data, weft_buffer result,
                              size_t segment);

/* The result takes in this rank's own `data` if it is `inclusive`. Otherwise rank 0 has none. */
void weft_scan_doubling(weft_plan *plan, weft_buffer data, weft_buffer result, bool inclusive,
                        size_t segment);
void weft_scan_direct(weft_plan *plan, weft_buffer data, weft_buffer result, bool inclusive,
                      size_t segment);

/* The algorithms in shared memory are for a team on one host. Their reductions are those that
 * weft_plan_read_reduce takes. Chunks and rounds are whole numbers of elements. */

void weft_barrier_shared(weft_plan *plan);
void weft_bcast_shared(weft_plan *plan, weft_buffer data, int root, size_t chunk);

/* Blocks of any lengths. One over `longest` goes as a message. */
void weft_gather_shared(weft_plan *plan, weft_buffer mine, weft_blocks all, int root,
                        size_t longest);
void weft_scatter_shared(weft_plan *plan, weft_blocks all, weft_buffer mine, int root,
                         size_t longest);

void weft_allgather_shared(weft_plan *plan, weft_buffer mine, weft_blocks all, size_t longest,
                           size_t chunk);
void weft_allgather_shared_doubling(weft_plan *plan, weft_buffer mine, weft_blocks all);

/* A rank besides the root that has a `result` works there. */
void weft_reduce_shared(weft_plan *plan, const weft_levels *levels, weft_buffer data,
                        weft_buffer result, int root);
void weft_reduce_halving(weft_plan *plan, const weft_levels *levels, weft_buffer data,
                         weft_buffer result, int root, size_t round);

void weft_allreduce_shared(weft_plan *plan, weft_buffer data, weft_buffer result);

/* `outgoing` may not be `incoming`. */
void weft_alltoall_shared(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming,
                          size_t longest, size_t chunk);

/* `result` may be this rank's own block of `data`. */
void weft_reduce_scatter_shared(weft_plan *plan, weft_blocks data, weft_buffer result,
                                size_t chunk);
void weft_reduce_scatter_halving(weft_plan *plan, const weft_levels *levels, weft_blocks data,
                                 weft_buffer result, size_t round);

/* The first `shared` levels, of which there may be none, work in shared memory. */
void weft_allreduce_halving(weft_plan *plan, const weft_levels *levels, int shared,
                            weft_buffer data, weft_buffer result, size_t round);

/* The root hears, at some remove, from every rank. */
void weft_fan_in(weft_plan *plan, int root);

/* This rank's parent in a hierarchy's tree, and a part for each of its children. The latter returns
 * whether there are any. */
int weft_parent(const weft_plan *plan, const weft_hierarchy *tree, int root);
bool weft_list_children(weft_plan *plan, const weft_hierarchy *tree, int root, weft_buffer buffer);

/* The algorithms by hosts and by units are for a plan that has a map. On a host they use what
 * reductions.c would choose there. Their `units` are the map's, or its hosts if the operation is
 * exact.
 */

void weft_barrier_hosts(weft_plan *plan);
void weft_bcast_hosts(weft_plan *plan, weft_buffer data, int root, int radix);
void weft_gather_hosts(weft_plan *plan, weft_buffer mine, weft_buffer all, int root, int radix);
void weft_scatter_hosts(weft_plan *plan, weft_buffer all, weft_buffer mine, int root, int radix);
void weft_gatherv_hosts(weft_plan *plan, weft_buffer mine, weft_blocks all, int root);
void weft_scatterv_hosts(weft_plan *plan, weft_blocks all, weft_buffer mine, int root);
void weft_allgather_hosts(weft_plan *plan, weft_buffer mine, weft_blocks all,
                          weft_allgather_algorithm *between_hosts);

/* Each lane serves `places` ranks of a host, which must leave no more lanes than any host has
 * ranks. */
void weft_alltoall_hosts(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming, int places,
                         weft_alltoall_algorithm *between_hosts);

/* Operands must be able to lie side by side, and if their order counts, the ranks must be placed in
 * blocks. A rank besides the root that has a `result` works there. */
void weft_reduce_hosts(weft_plan *plan, const weft_partition *units, weft_buffer data,
                       weft_buffer result, int root, int radix);
void weft_allreduce_units(weft_plan *plan, const weft_partition *units, weft_buffer data,
                          weft_buffer result);

/* These are built on flow.h. */
void weft_bcast_pipelined(weft_plan *plan, weft_buffer data, int root, size_t segment,
                          bool rotates);
void weft_reduce_pipelined(weft_plan *plan, const weft_partition *units, weft_buffer data,
                           weft_buffer result, int root, size_t segment, bool rotates);
void weft_allreduce_pipelined(weft_plan *plan, const weft_partition *units, weft_buffer data,
                              weft_buffer result, size_t segment);
void weft_reduce_scatter_pipelined(weft_plan *plan, const weft_partition *units, weft_blocks data,
                                   weft_buffer result, size_t segment);

/* Moves equal blocks from the order of hosts to the order of ranks, a cycle at a time. */
void weft_sort_blocks(weft_plan *plan, const weft_host_map *map, weft_blocks all);

/* As weft_reduce_segment, for a team on one host, which works in shared memory if it can. */
weft_buffer weft_reduce_on_host(weft_plan *plan, weft_buffer mine, weft_buffer sum, int root);
