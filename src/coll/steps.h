/* What the files that run steps share with each other, and with replay.c, which keeps steps for
 * later. */
#pragma once

#include "coll/plan.h"
#include "engine/tags.h"
#include "p2p/match.h"
#include "runtime/runtime.h"
#include "transport/shm/slots.h"

/* Each collective on a communicator has a number, which gives its tag. Blocking calls have the even
 * numbers, and recorded ones the odd. So ranks may differ in how they interleave the two, as they
 * may in other libraries. */
int weft_plan_begin_recording(weft_plan *plan, weft_comm *comm);

/* survey.c. Gives a group its `gpus`, and its `map` unless it is `on_one_host`. */
WEFT_COLD int weft_survey(weft_group *group);

/* Does any step that comes before WEFT_BRANCH among the verbs. */
void weft_plan_run(weft_plan *plan, const weft_step *step);
/* To record a step, fill in the next and then keep it. There is none if memory has run out. */
weft_step *weft_plan_next_step(weft_plan *plan);
void weft_plan_keep_step(weft_plan *plan);

/* Makes the overlapped transfers count among the plan's own. */
void weft_plan_adopt_overlapped(weft_plan *plan);

/* For a plan that has run out of memory, and so can do no more. */
WEFT_COLD void weft_plan_break_off(weft_plan *plan, int error);

static inline bool weft_plan_has_transfers(const weft_plan *plan)
{
    return plan->request->pending > 1;
}

/* Records a step that skips to the end of the branch, unless `*value` is `wanted` and the plan has
 * no error. Returns what weft_plan_end_branch takes, which is 0 if the plan is broken. */
size_t weft_plan_branch(weft_plan *recorded, int32_t *value, int wanted);
void weft_plan_end_branch(weft_plan *recorded, size_t branch);

/* Messages in place of slots. The peer is a rank of the own group. */
void weft_plan_start_send(weft_plan *plan, const weft_buffer *data, int peer, bool synchronous);
void weft_plan_start_receive(weft_plan *plan, const weft_buffer *into, int peer);
const weft_message *weft_plan_find_message(const weft_plan *plan, int peer);
WEFT_NOINLINE void weft_plan_post_expected(weft_plan *plan);

/* The process at a rank of the own group, and its local rank if it is on this host. */
static inline weft_process weft_plan_process(const weft_plan *plan, int rank)
{
    return weft_group_member(plan->request->comm->group, rank);
}

static inline int weft_plan_local_rank(const weft_plan *plan, int rank)
{
    return weft_local_rank_of(weft_plan_process(plan, rank).rank);
}

/* The communicator that messages in place of slots go on. */
static inline const weft_comm *weft_plan_own_comm(const weft_plan *plan)
{
    return plan->inter ? plan->request->comm->local : plan->request->comm;
}

/* A stage goes round and round a few slots, and each call begins past those of the one before. */
enum {
    WEFT_SLOTS_A_STAGE = 4,
    WEFT_SLOTS_A_CALL = 5,
};

static inline int weft_slot_index(const weft_plan *plan, const weft_phase *phase)
{
    return (int)((plan->first_slot + phase->stage * (WEFT_SLOTS_A_STAGE / WEFT_SCOPES) +
                  phase->number % WEFT_SLOTS_A_STAGE) %
                 WEFT_SLOTS);
}

static inline uint64_t weft_slot_stamp(const weft_plan *plan, const weft_phase *phase)
{
    return plan->key + (phase->stage << 32) + phase->number;
}

/* Once a rank has been lost, the plan fails as its wait would. */
static inline bool weft_plan_skips_slots(weft_plan *plan)
{
    if (weft_unlikely(weft_worker.failed) && !plan->request->error) {
        weft_plan_fail(plan, weft_transport_check());
    }
    return plan->has_quit || (weft_unlikely(weft_worker.failed) && plan->request->error);
}

/* slot_write.c. If this returns false, the plan must wait and then try again. */
bool weft_plan_try_write(weft_plan *plan, const weft_slot_step *step, bool once);

/* slot_read.c. The plan must wait between starting a read and combining its parts. */
void weft_plan_start_read(weft_plan *plan, const weft_slot_step *step);
void weft_plan_combine_parts(weft_plan *plan, const weft_buffer *out);
