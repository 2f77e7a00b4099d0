/* The verbs that work in shared memory, for the ranks of one host.
 *
 * A rank *writes* a slot once, and each of its readers takes its own *part* straight out of it. An
 * algorithm lists the parts, and then gives the verb that uses them up. A part whose peer is this
 * rank is not moved.
 *
 * To an algorithm, a write is a send to each reader, before which the plan may wait. A read is a
 * receive from each writer, and a wait. That is also how they are done whenever the writer has no
 * slot to spare, so ranks never need to agree on memory, and nothing waits for another collective.
 */
#pragma once

#include "coll/blocks.h"
#include "coll/plan.h"

/* Begins a *stage*, which is one algorithm's use of slots. Every rank of the team must call it. A
 * stage of several phases gives the `total` length of its data, so that ranks which differ in that
 * fail instead of waiting for each other. */
static inline void weft_plan_begin_stage(weft_plan *plan, size_t total)
{
    const weft_scope scope = weft_plan_scope(plan);
    plan->phase = (weft_phase){.stage = ++plan->stages[scope] * WEFT_SCOPES + scope,
                               .total = total,
                               .longest_part = UINT32_MAX};
}

/* For the rest of the stage, a write that has a longer part is done by messages. */
static inline void weft_plan_limit_parts(weft_plan *plan, size_t bytes)
{
    plan->phase.longest_part = (uint32_t)bytes;
}

/* A rank writes at most one slot in each *phase* of a stage, and that is read in the same phase. */
static inline void weft_plan_next_phase(weft_plan *plan)
{
    plan->phase.number++;
}

/* Lists a part for the next of these verbs. */
void weft_plan_part(weft_plan *plan, weft_buffer buffer, int peer);

/* Writes each part for its peer. */
void weft_plan_write_each(weft_plan *plan);

/* Writes one copy for all peers. The parts must be the same buffer. */
void weft_plan_write_once(weft_plan *plan);

/* Fills each part from its peer's slot, and waits. Of the n parts that a peer has listed, this
 * rank's must be number `place` modulo n. */
void weft_plan_read(weft_plan *plan, int place);

/* As weft_plan_read, but combines the parts as an aligned tree into `out`, and fills none. Only
 * this rank's own part needs a buffer of its own, which may be `out`; the others pass `out`. The
 * reduction must have a kernel, and a dense type. */
void weft_plan_read_reduce(weft_plan *plan, weft_buffer out, int place);

/* How the ranks of the plan's team lie on their host. NULL if memory has run out. */
const weft_hierarchy *weft_plan_hierarchy(weft_plan *plan);

/* Lists a chunk of each rank's block. A rank is no peer for an empty one, so a sparse exchange
 * waits only for what it moves. */
static inline void weft_plan_list_chunks(weft_plan *plan, const weft_blocks *all, size_t offset,
                                         size_t chunk)
{
    for (int rank = 0; rank < plan->size; rank++) {
        const weft_buffer part = weft_segment(weft_block(*all, rank), offset, chunk);
        weft_plan_part(plan, part, part.bytes > 0 ? rank : plan->rank);
    }
}
