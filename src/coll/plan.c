#include "coll/plan.h"

#include "base/error.h"
#include "coll/steps.h"
#include "p2p/p2p.h"
#include "transport/shm/ipc.h"
#include "transport/transport.h"

#include <stdlib.h>

enum {
    COPY_PIECE = 32 * 1024
};

/* Odd, and with its bits spread, so that the stamps of different calls never come near each other.
 */
static const uint64_t KEY_STRIDE = 0x9e3779b97f4a7c15U;

WEFT_COLD void weft_plan_break_off(weft_plan *plan, int error)
{
    plan->broken = true;
    weft_plan_fail(plan, error);
}

/* The way to a peer. */
typedef struct {
    weft_comm *comm;
    int rank;
    int tag;
    bool overlapped;
} route;

static route plain_route(const weft_plan *plan, int peer)
{
    return (route){plan->request->comm, peer, plan->request->tag, false};
}

static route route_to(const weft_plan *plan, int peer)
{
    route way = plain_route(plan, peer);
    if (plan->inter && peer >= way.comm->size) {
        way.rank -= way.comm->size;
    } else if (plan->inter) {
        way.comm = way.comm->local;
        way.tag = weft_own_group_tag(way.tag);
    }
    return way;
}

/* A request that is a part of the plan's, or NULL. */
static weft_request *new_transfer(weft_plan *plan, weft_request_kind kind,
                                  const weft_buffer *buffer, route way)
{
    weft_request *transfer;
    int error = MPI_SUCCESS;
    if (weft_unlikely(way.overlapped) && !plan->overlapped) {
        error = weft_request_new_empty(WEFT_REQUEST_PARENT, way.comm, &plan->overlapped);
    }
    error = error ? error : weft_request_new(kind, way.comm, buffer, way.rank, way.tag, &transfer);
    if (error) {
        weft_plan_break_off(plan, error);
        return NULL;
    }
    weft_request_adopt(way.overlapped ? plan->overlapped : plan->request, transfer);
    return transfer;
}

static void run_send(weft_plan *plan, const weft_buffer *data, route way)
{
    if (weft_send_now(way.comm, data, way.rank, way.tag)) {
        return;
    }
    weft_request *send = new_transfer(plan, WEFT_REQUEST_SEND, data, way);
    if (send) {
        weft_send_start(send, WEFT_SEND_NONBLOCKING);
    }
}

/* Combines with `operand`, unless that is NULL. */
static void post_receive(weft_plan *plan, const weft_buffer *into, route way,
                         const weft_buffer *operand, weft_side side)
{
    weft_request *receive = new_transfer(plan, WEFT_REQUEST_RECEIVE, into, way);
    if (!receive) {
        return;
    }
    if (operand) {
        receive->combiner = weft_combiner_of(&plan->reduction, operand, side);
    }
    weft_receive_start(receive);
}

void weft_plan_post_expected(weft_plan *plan)
{
    post_receive(plan, &plan->expected, plain_route(plan, plan->expected_from), NULL, WEFT_LEFT);
    plan->expected.type = NULL;
}

WEFT_NOINLINE static void run_receive(weft_plan *plan, const weft_buffer *into, route way,
                                      const weft_buffer *operand, weft_side side)
{
    if (plan->expected.type) {
        weft_plan_post_expected(plan);
    }
    post_receive(plan, into, way, operand, side);
}

void weft_plan_start_send(weft_plan *plan, const weft_buffer *data, int peer, bool synchronous)
{
    const route way = route_to(plan, peer);
    if (!synchronous) {
        run_send(plan, data, way);
        return;
    }
    weft_request *send = new_transfer(plan, WEFT_REQUEST_SEND, data, way);
    if (send) {
        weft_send_start(send, WEFT_SEND_SYNCHRONOUS);
    }
}

void weft_plan_start_receive(weft_plan *plan, const weft_buffer *into, int peer)
{
    run_receive(plan, into, route_to(plan, peer), NULL, WEFT_LEFT);
}

const weft_message *weft_plan_find_message(const weft_plan *plan, int peer)
{
    const route way = route_to(plan, peer);
    return weft_match_find_unexpected(way.comm, way.rank, way.tag);
}

/* For a plan that is about to wait for this and nothing else. */
WEFT_FLATTEN static bool receive_now(const weft_plan *plan, const weft_buffer *into, int peer,
                                     const weft_combiner *combiner)
{
    return !weft_plan_has_transfers(plan) &&
           weft_receive_now(plan->request->comm, into, peer, plan->request->tag, combiner);
}

typedef struct {
    weft_plan *plan;
    bool ended;
} device_step;

static void end_device_step(void *owner, int error)
{
    device_step *step = owner;
    step->ended = true;
    weft_plan_fail(step->plan, error);
}

static bool has_ended(const void *step)
{
    return ((const device_step *)step)->ended;
}

/* Copies, or with `right` reduces. The plan's transfers go on meanwhile, and so may other threads.
 */
WEFT_NOINLINE static void compute_on_device(weft_plan *plan, weft_buffer out, weft_buffer left,
                                            const weft_buffer *right)
{
    device_step step = {plan, false};
    if (right) {
        weft_pipeline_reduce(&plan->reduction, &out, &left, right, end_device_step, &step);
    } else {
        weft_pipeline_copy(&out, &left, end_device_step, &step);
    }
    weft_plan_fail(plan, weft_wait_for(has_ended, &step, plan->request));
}

static inline void copy_now(weft_plan *plan, const weft_buffer *to, const weft_buffer *from)
{
    if (weft_unlikely(to->device || from->device)) {
        compute_on_device(plan, *to, *from, NULL);
    } else {
        weft_buffer_copy(to, from);
    }
}

static inline void reduce_now(weft_plan *plan, const weft_buffer *out, const weft_buffer *left,
                              const weft_buffer *right)
{
    if (weft_unlikely(out->device || left->device || right->device)) {
        compute_on_device(plan, *out, *left, (weft_buffer[]){*right});
    } else {
        weft_buffer_reduce(&plan->reduction, out, left, right);
    }
}

void weft_plan_adopt_overlapped(weft_plan *plan)
{
    if (plan->overlapped) {
        weft_request_adopt(plan->request, plan->overlapped);
        weft_request_part_done(plan->overlapped);
        plan->overlapped = NULL;
    }
}

void weft_plan_run(weft_plan *plan, const weft_step *step)
{
    const bool failed = plan->request->error != MPI_SUCCESS;
    route way = route_to(plan, step->peer);
    way.overlapped = step->overlapped;
    if (step->verb == WEFT_SEND && failed) {
        const weft_buffer nothing = weft_bytes(NULL, 0);
        run_send(plan, &nothing, way);
    } else if (step->verb == WEFT_SEND) {
        run_send(plan, &step->left, way);
    } else if (step->verb == WEFT_RECV) {
        run_receive(plan, &step->out, way, NULL, WEFT_LEFT);
    } else if (step->verb == WEFT_COMBINE) {
        run_receive(plan, &step->out, way, &step->left, step->side);
    } else if (step->verb == WEFT_COPY && !failed) {
        copy_now(plan, &step->out, &step->left);
    } else if (step->verb == WEFT_REDUCE && !failed) {
        reduce_now(plan, &step->out, &step->left, &step->right);
    } else if (step->verb == WEFT_CALL && !failed) {
        step->action(step->argument, step->peer);
    } else if (step->verb == WEFT_STARTER) {
        step->starter(plan, step);
    } else if (step->verb == WEFT_JOIN) {
        weft_plan_adopt_overlapped(plan);
    }
}

static inline void fill(weft_buffer *operand, const weft_buffer *given)
{
    if (given) {
        *operand = *given;
    } else {
        operand->type = NULL;
    }
}

/* Takes a step that is off the short path. The buffers that its verb does not have are NULL. A plan
 * that is broken forgets its steps. */
WEFT_NOINLINE static void submit(weft_plan *plan, weft_verb verb, int peer, weft_side side,
                                 const weft_buffer *out, const weft_buffer *left,
                                 const weft_buffer *right)
{
    weft_step now;
    weft_step *step = plan->broken ? NULL : plan->recording ? weft_plan_next_step(plan) : &now;
    if (!step) {
        return;
    }
    step->verb = verb;
    step->peer = weft_plan_peer(plan, peer);
    step->side = side;
    step->overlapped = plan->overlapping;
    fill(&step->out, out);
    fill(&step->left, left);
    fill(&step->right, right);
    if (plan->recording) {
        weft_plan_keep_step(plan);
    } else {
        weft_plan_run(plan, step);
    }
}

void weft_plan_send(weft_plan *plan, weft_buffer data, int peer)
{
    if (weft_likely(plan->plain)) {
        run_send(plan, &data, plain_route(plan, peer));
    } else {
        submit(plan, WEFT_SEND, peer, WEFT_LEFT, NULL, &data, NULL);
    }
}

void weft_plan_recv(weft_plan *plan, weft_buffer into, int peer)
{
    if (weft_likely(plan->plain) && !plan->expected.type && weft_may_receive_now(&into)) {
        plan->expected = into;
        plan->expected_from = peer;
    } else if (weft_likely(plan->plain)) {
        run_receive(plan, &into, plain_route(plan, peer), NULL, WEFT_LEFT);
    } else {
        submit(plan, WEFT_RECV, peer, WEFT_LEFT, &into, NULL, NULL);
    }
}

static void record(weft_plan *plan, weft_verb verb, const weft_step *step)
{
    weft_step *kept = plan->broken ? NULL : weft_plan_next_step(plan);
    if (kept) {
        *kept = *step;
        kept->verb = verb;
        weft_plan_keep_step(plan);
    }
}

void weft_plan_call(weft_plan *recorded, weft_action *action, void *argument, int peer)
{
    record(recorded, WEFT_CALL, &(weft_step){.peer = peer, .action = action, .argument = argument});
}

void weft_plan_start(weft_plan *plan, const weft_step *step)
{
    if (plan->recording) {
        record(plan, WEFT_STARTER, step);
    } else if (!plan->broken) {
        step->starter(plan, step);
    }
}

void weft_plan_retain(weft_plan *recorded, weft_buffer buffer)
{
    submit(recorded, WEFT_WAIT, 0, WEFT_LEFT, &buffer, NULL, NULL);
}

void weft_plan_wait(weft_plan *plan)
{
    if (plan->expected.type && !receive_now(plan, &plan->expected, plan->expected_from, NULL)) {
        weft_plan_post_expected(plan);
    }
    plan->expected.type = NULL;
    if (plan->recording) {
        submit(plan, WEFT_WAIT, 0, WEFT_LEFT, NULL, NULL, NULL);
    } else if (weft_plan_has_transfers(plan)) {
        weft_wait_until(plan->request, 1);
    }
    weft_plan_fail(plan, plan->request->error);
}

void weft_plan_join(weft_plan *plan)
{
    if (plan->recording) {
        submit(plan, WEFT_JOIN, 0, WEFT_LEFT, NULL, NULL, NULL);
    } else {
        weft_plan_adopt_overlapped(plan);
    }
    weft_plan_wait(plan);
}

/* A peer that waits for an answer would sit idle through a long copy, so this makes progress
 * between its pieces. */
WEFT_NOINLINE static void copy_while_moving(weft_plan *plan, weft_buffer to, weft_buffer from)
{
    size_t done = 0;
    while (done < from.bytes) {
        const bool in_pieces = weft_plan_has_transfers(plan) && !to.device && !from.device;
        const weft_buffer piece = weft_slice(from, done, in_pieces ? COPY_PIECE : from.bytes);
        const weft_buffer rest = weft_slice(to, done, to.bytes);
        copy_now(plan, &rest, &piece);
        done += piece.bytes;
        if (in_pieces) {
            weft_progress_while_moving(1);
        }
    }
}

void weft_plan_copy(weft_plan *plan, weft_buffer to, weft_buffer from)
{
    if (weft_same_place(&to, &from)) {
        return;
    }
    if (weft_likely(plan->plain && from.bytes <= COPY_PIECE)) {
        copy_now(plan, &to, &from);
    } else if (plan->plain) {
        copy_while_moving(plan, to, from);
    } else {
        submit(plan, WEFT_COPY, 0, WEFT_LEFT, &to, &from, NULL);
    }
}

void weft_plan_reduce(weft_plan *plan, weft_buffer out, weft_buffer left, weft_buffer right)
{
    if (weft_likely(plan->plain)) {
        reduce_now(plan, &out, &left, &right);
    } else {
        submit(plan, WEFT_REDUCE, 0, WEFT_LEFT, &out, &left, &right);
    }
}

WEFT_NOINLINE static void receive_then_reduce(weft_plan *plan, weft_buffer out, weft_buffer mine,
                                              int peer, weft_side side)
{
    if (plan->spare.type != out.type || plan->spare.bytes < out.bytes) {
        plan->spare = weft_plan_scratch(plan, out);
    }
    const weft_buffer theirs = weft_slice(plan->spare, 0, out.bytes);
    weft_plan_recv(plan, theirs, peer);
    weft_plan_wait(plan);
    if (side == WEFT_LEFT) {
        weft_plan_reduce(plan, out, theirs, mine);
    } else {
        weft_plan_reduce(plan, theirs, mine, theirs);
        weft_plan_copy(plan, out, theirs);
    }
}

void weft_plan_recv_reduce(weft_plan *plan, weft_buffer out, weft_buffer mine, int peer,
                           weft_side side)
{
    if (!weft_can_combine(&plan->reduction, &out, &mine)) {
        receive_then_reduce(plan, out, mine, peer, side);
        return;
    }
    if (weft_likely(plan->plain)) {
        const weft_combiner combiner = weft_combiner_of(&plan->reduction, &mine, side);
        if (!plan->expected.type && receive_now(plan, &out, peer, &combiner)) {
            return;
        }
        run_receive(plan, &out, plain_route(plan, peer), &mine, side);
    } else {
        submit(plan, WEFT_COMBINE, peer, side, &out, &mine, NULL);
    }
    weft_plan_wait(plan);
}

bool weft_plan_try_recv_reduce(weft_plan *plan, weft_buffer out, weft_buffer mine, int peer,
                               weft_side side)
{
    const bool combines = weft_can_combine(&plan->reduction, &out, &mine);
    if (combines) {
        submit(plan, WEFT_COMBINE, peer, side, &out, &mine, NULL);
    }
    return combines;
}

weft_buffer weft_plan_scratch(weft_plan *plan, weft_buffer like)
{
    const int error = weft_scratch_new(&plan->scratch, &like, &like);
    if (error) {
        weft_plan_break_off(plan, error);
    }
    return like;
}

static inline void begin_slots(weft_plan *plan, const weft_comm *comm, uint64_t count,
                               bool recorded)
{
    plan->has_slots = comm->nonce != 0;
    plan->key = comm->nonce + (2 * count + recorded) * KEY_STRIDE;
    plan->first_slot =
        (int)((comm->nonce + count * WEFT_SLOTS_A_CALL + (recorded ? WEFT_SLOTS / 2 : 0)) %
              WEFT_SLOTS);
    plan->has_quit = false;
    memset(plan->stages, 0, sizeof plan->stages);
    plan->parts = NULL;
    plan->parts_used = 0;
    plan->parts_listed = 0;
    plan->parts_capacity = 0;
    plan->arrivals = NULL;
}

static int begin(weft_plan *plan, weft_comm *comm, uint64_t count, bool recorded)
{
    plan->rank = comm->rank;
    plan->size = comm->size;
    plan->map = NULL;
    plan->crowded = weft_transport_crowded();
    if (weft_unlikely(!comm->group->on_one_host)) {
        WEFT_TRY(comm->group->map ? MPI_SUCCESS : weft_survey(comm->group));
        plan->map = comm->group->map;
    }
    plan->gpus = comm->group->gpus;
    plan->minds_devices = plan->gpus | weft_devices_in_use;
    plan->devices = false;
    begin_slots(plan, comm, count, recorded);
    plan->broken = false;
    plan->scratch = NULL;
    plan->spare.type = NULL;
    plan->expected.type = NULL;
    plan->recording = false;
    plan->narrowed = false;
    plan->overlapping = false;
    plan->overlapped = NULL;
    plan->inter = comm->local != NULL;
    plan->plain = !plan->inter;
    plan->remote_size = comm->peers->size;
    const weft_buffer nothing = weft_bytes(NULL, 0);
    const int tag = weft_internal_tag(WEFT_TAGS_COLLECTIVE, (uint32_t)(2 * count + recorded));
    return weft_request_new(WEFT_REQUEST_PARENT, comm, &nothing, MPI_ANY_SOURCE, tag,
                            &plan->request);
}

int weft_plan_begin(weft_plan *plan, weft_comm *comm)
{
    weft_ipc_tidy(true); /* before this rank's part lets another go on to allocate */
    return begin(plan, comm, comm->collectives++, false);
}

int weft_plan_begin_recording(weft_plan *plan, weft_comm *comm)
{
    if (weft_checking()) { /* The standard has one order for both, which src/check compares. */
        return weft_plan_begin(plan, comm);
    }
    return begin(plan, comm, comm->recordings++, true);
}

int weft_plan_finish(weft_plan *plan)
{
    weft_plan_wait(plan);
    const int error = plan->request->error;
    weft_request_free(plan->request);
    weft_scratch_free(plan->scratch);
    weft_scratch_free(plan->arrivals);
    if (weft_unlikely(weft_devices_in_use)) {
        weft_pools_trim();
    }
    return error;
}
