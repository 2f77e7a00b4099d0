#include "coll/algorithms.h"
#include "coll/coll.h"

/* The blocks in the order in which a leader packs them: host by host, from its own on. On one host
 * there is no partition, and each rank counts as a host. */
typedef struct {
    const weft_partition *hosts;
    weft_blocks all;
    int ranks;
    int leaders;
    int own;
} packing;

/* How many blocks come before those of the host `distance` ahead. */
static int blocks_before(const packing *p, int distance)
{
    if (!p->hosts) {
        return distance;
    }
    const int *starts = p->hosts->starts;
    const int host = p->own + distance;
    return (host < p->leaders ? starts[host] : p->ranks + starts[host - p->leaders]) -
           starts[p->own];
}

static int rank_at(const packing *p, int index)
{
    const int ahead = index + (p->hosts ? p->hosts->starts[p->own] : p->own);
    const int position = ahead < p->ranks ? ahead : ahead - p->ranks;
    return p->hosts ? p->hosts->members[position] : position;
}

/* The length of the blocks of `count` hosts, from the one `distance` ahead on. */
static size_t length_of_run(const packing *p, int distance, int count)
{
    const int end = blocks_before(p, distance + count);
    size_t bytes = 0;
    for (int index = blocks_before(p, distance); index < end; index++) {
        bytes += weft_block(p->all, rank_at(p, index)).bytes;
    }
    return bytes;
}

static void double_up(weft_plan *plan, const packing *p, weft_buffer packed, size_t filled)
{
    for (int held = 1; held < plan->size; held *= 2) {
        const int count = (int)weft_min(held, plan->size - held);
        const weft_buffer next = weft_slice(packed, filled, length_of_run(p, held, count));
        weft_plan_send(plan, weft_slice(packed, 0, length_of_run(p, 0, count)),
                       weft_ring_rank(plan, -held));
        weft_plan_recv(plan, next, weft_ring_rank(plan, held));
        weft_plan_wait(plan);
        filled += next.bytes;
    }
}

/* For a plan that is narrowed to a host. Waits, and returns the length of what its leader has. */
static size_t gather_on_host(weft_plan *plan, const packing *p, weft_buffer packed,
                             weft_buffer mine)
{
    size_t filled = mine.bytes;
    if (plan->rank > 0) {
        weft_plan_send(plan, mine, 0);
    }
    for (int place = 1; plan->rank == 0 && place < plan->size; place++) {
        const size_t bytes = weft_block(p->all, rank_at(p, place)).bytes;
        weft_plan_recv(plan, weft_slice(packed, filled, bytes), place);
        filled += bytes;
    }
    weft_plan_wait(plan);
    return filled;
}

static void double_by_hosts(weft_plan *plan, const packing *p, weft_buffer packed, weft_buffer mine)
{
    const weft_team host = weft_team_within(p->hosts, plan->rank);
    const weft_team leaders = weft_team_across(p->hosts, plan->rank, 0);
    weft_plan_narrow(plan, host);
    const size_t filled = gather_on_host(plan, p, packed, mine);
    if (leaders.rank >= 0) {
        weft_plan_narrow(plan, leaders);
        double_up(plan, p, packed, filled);
        weft_plan_narrow(plan, host);
    }
    weft_bcast(plan, packed, 0);
    weft_plan_wait(plan);
    weft_plan_widen(plan);
}

/* Doubling allgather of unequal blocks, which are packed in scratch. Across hosts only their
 * leaders double, between a gather and a broadcast on each. Best for short data. Cost: log p *
 * latency + n / bandwidth, and up to log p times the second term if one block is most of the data.
 */
WEFT_NOINLINE void weft_allgatherv_doubling(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    const weft_partition *hosts = plan->map ? &plan->map->hosts : NULL;
    const packing p = {hosts, all, plan->size, hosts ? hosts->count : plan->size,
                       hosts ? hosts->part_of[plan->rank] : plan->rank};
    const weft_buffer packed =
        weft_plan_scratch(plan, weft_bytes(NULL, weft_total_of_blocks(all, plan->size)));
    weft_plan_copy(plan, packed, mine);
    if (hosts) {
        double_by_hosts(plan, &p, packed, mine);
    } else {
        double_up(plan, &p, packed, mine.bytes);
    }

    size_t offset = 0;
    for (int index = 0; index < plan->size; index++) {
        const weft_buffer block = weft_block(all, rank_at(&p, index));
        if (block.bytes > 0) {
            weft_plan_copy(plan, block, weft_slice(packed, offset, block.bytes));
        }
        offset += block.bytes;
    }
}
