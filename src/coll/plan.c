#include "coll/plan.h"

#include "core/error.h"
#include "p2p/p2p.h"
#include "transport/transport.h"

#include <stdlib.h>

/* Each collective on a communicator has a tag of its own, so several can be under way. */
enum {
    FIRST_TAG = MPI_ANY_TAG - 1,
    TAGS = 1 << 30,
};

WEFT_COLD static void break_off(weft_plan *plan, int error)
{
    plan->broken = true;
    plan->request->error = plan->request->error ? plan->request->error : error;
}

/* A step that fails on a device leaves the plan able to go on. */
static void note(weft_plan *plan, int error)
{
    if (weft_unlikely(error) && !plan->request->error) {
        plan->request->error = error;
    }
}

static void run_send(weft_plan *plan, const weft_buffer *data, int peer)
{
    const int error = weft_send_for(plan->request, data, peer, plan->request->tag);
    if (error) {
        break_off(plan, error);
    }
}

/* Combines with `operand`, unless that is NULL. */
static void run_receive(weft_plan *plan, const weft_buffer *into, int peer,
                        const weft_buffer *operand, weft_side side)
{
    weft_request *parent = plan->request;
    weft_request *receive;
    const int error =
        weft_request_new(WEFT_REQUEST_RECEIVE, parent->comm, into, peer, parent->tag, &receive);
    if (error) {
        break_off(plan, error);
        return;
    }
    if (operand) {
        receive->combiner = weft_combiner_of(&plan->reduction, operand, side);
    }
    weft_request_adopt(parent, receive);
    weft_receive_start(receive);
}

static bool has_transfers(const weft_plan *plan)
{
    return plan->request->pending > 1;
}

/* Does any step but a wait. */
static void run(weft_plan *plan, const weft_step *step)
{
    switch (step->verb) {
    case WEFT_SEND:
        run_send(plan, &step->left, step->peer);
        break;
    case WEFT_RECV:
        run_receive(plan, &step->out, step->peer, NULL, WEFT_LEFT);
        break;
    case WEFT_COMBINE:
        run_receive(plan, &step->out, step->peer, &step->left, step->side);
        break;
    case WEFT_COPY:
        note(plan, weft_buffer_copy(&step->out, &step->left));
        break;
    case WEFT_REDUCE:
        note(plan, weft_buffer_reduce(&plan->reduction, &step->out, &step->left, &step->right));
        break;
    case WEFT_WAIT:
        break;
    }
}

static void for_each_type(const weft_step *step, void (*action)(weft_datatype *))
{
    weft_datatype *types[] = {step->out.type, step->left.type, step->right.type};
    for (size_t i = 0; i < weft_length_of(types); i++) {
        if (types[i]) {
            action(types[i]);
        }
    }
}

static void record(weft_plan *plan, const weft_step *step)
{
    if (plan->recorded == plan->capacity) {
        plan->capacity = weft_max(2 * plan->capacity, 6);
        weft_step *steps = reallocarray(plan->steps, plan->capacity, sizeof *steps);
        if (!steps) {
            break_off(plan, weft_fail_memory(plan->capacity * sizeof *steps));
            return;
        }
        plan->steps = steps;
    }
    plan->steps[plan->recorded++] = *step;
    for_each_type(step, weft_datatype_retain);
}

/* Takes a step that is off the short path. The buffers that its verb does not have are NULL. A plan
 * that is broken forgets its steps. */
WEFT_APART static void submit(weft_plan *plan, weft_verb verb, int peer, weft_side side,
                              const weft_buffer *out, const weft_buffer *left,
                              const weft_buffer *right)
{
    if (plan->broken) {
        return;
    }
    static const weft_buffer none;
    const weft_step step = {
        .verb = verb,
        .peer = weft_plan_peer(plan, peer),
        .side = side,
        .out = out ? *out : none,
        .left = left ? *left : none,
        .right = right ? *right : none,
    };
    if (plan->recording) {
        record(plan, &step);
    } else {
        run(plan, &step);
    }
}

static bool is_on_short_path(const weft_plan *plan)
{
    return weft_likely(!plan->broken && !plan->recording && !plan->narrowed);
}

void weft_plan_send(weft_plan *plan, weft_buffer data, int peer)
{
    if (is_on_short_path(plan)) {
        run_send(plan, &data, peer);
    } else {
        submit(plan, WEFT_SEND, peer, WEFT_LEFT, NULL, &data, NULL);
    }
}

void weft_plan_recv(weft_plan *plan, weft_buffer into, int peer)
{
    if (is_on_short_path(plan)) {
        run_receive(plan, &into, peer, NULL, WEFT_LEFT);
    } else {
        submit(plan, WEFT_RECV, peer, WEFT_LEFT, &into, NULL, NULL);
    }
}

void weft_plan_wait(weft_plan *plan)
{
    if (plan->recording) {
        submit(plan, WEFT_WAIT, 0, WEFT_LEFT, NULL, NULL, NULL);
    } else if (has_transfers(plan)) {
        weft_wait_until(plan->request, 1);
    }
}

void weft_plan_copy(weft_plan *plan, weft_buffer to, weft_buffer from)
{
    if (weft_same_place(&to, &from)) {
        return;
    }
    if (is_on_short_path(plan)) {
        note(plan, weft_buffer_copy(&to, &from));
    } else {
        submit(plan, WEFT_COPY, 0, WEFT_LEFT, &to, &from, NULL);
    }
}

void weft_plan_reduce(weft_plan *plan, weft_buffer out, weft_buffer left, weft_buffer right)
{
    if (is_on_short_path(plan)) {
        note(plan, weft_buffer_reduce(&plan->reduction, &out, &left, &right));
    } else {
        submit(plan, WEFT_REDUCE, 0, WEFT_LEFT, &out, &left, &right);
    }
}

WEFT_APART static void receive_then_reduce(weft_plan *plan, weft_buffer out, weft_buffer mine,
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
    if (is_on_short_path(plan)) {
        run_receive(plan, &out, peer, &mine, side);
    } else {
        submit(plan, WEFT_COMBINE, peer, side, &out, &mine, NULL);
    }
    weft_plan_wait(plan);
}

weft_buffer weft_plan_scratch(weft_plan *plan, weft_buffer like)
{
    const int error = weft_scratch_new(&plan->scratch, &like, &like);
    if (error) {
        break_off(plan, error);
    }
    return like;
}

WEFT_COLD static int survey(weft_group *group)
{
    int *hosts = malloc(group->size * sizeof *hosts);
    if (!hosts) {
        return weft_fail_memory(group->size * sizeof *hosts);
    }
    for (int rank = 0; rank < group->size; rank++) {
        hosts[rank] = weft_transport_host_of(weft_group_member(group, rank));
    }
    const int error = weft_host_map_new(hosts, group->size, &group->map);
    group->on_one_host = !error && !group->map;
    free(hosts);
    return error;
}

int weft_plan_begin(weft_plan *plan, weft_comm *comm)
{
    plan->rank = comm->rank;
    plan->size = comm->size;
    plan->map = NULL;
    plan->crowded = weft_transport_crowded();
    if (weft_unlikely(!comm->group->on_one_host)) {
        WEFT_TRY(comm->group->map ? MPI_SUCCESS : survey(comm->group));
        plan->map = comm->group->map;
        plan->crowded = plan->crowded && !plan->map;
    }
    plan->broken = false;
    plan->scratch = NULL;
    plan->spare.type = NULL;
    plan->recording = false;
    plan->narrowed = false;
    const weft_buffer nothing = weft_bytes(NULL, 0);
    const int tag = FIRST_TAG - (int)(comm->collectives++ % TAGS);
    return weft_request_new(WEFT_REQUEST_PARENT, comm, &nothing, MPI_ANY_SOURCE, tag,
                            &plan->request);
}

int weft_plan_finish(weft_plan *plan)
{
    weft_plan_wait(plan);
    const int error = plan->request->error;
    weft_request_free(plan->request);
    weft_scratch_free(plan->scratch);
    return error;
}

/* Plays recorded steps until one has to wait, or all are done. */
WEFT_APART static void play(weft_task *task)
{
    weft_plan *plan = weft_container_of(task, weft_plan, task);
    for (; plan->played < plan->recorded && !plan->broken; plan->played++) {
        const weft_step *step = &plan->steps[plan->played];
        if (step->verb == WEFT_WAIT && has_transfers(plan)) {
            break;
        }
        run(plan, step);
    }
    if (has_transfers(plan)) {
        weft_request_suspend(plan->request, task);
        return;
    }
    for (size_t i = 0; i < plan->recorded; i++) {
        for_each_type(&plan->steps[i], weft_datatype_release);
    }
    weft_scratch_free(plan->scratch);
    weft_request_part_done(plan->request);
    free(plan->steps);
    free(plan);
}

int weft_plan_record(weft_comm *comm, weft_plan **made)
{
    weft_plan *plan = malloc(sizeof *plan);
    const int error = plan ? weft_plan_begin(plan, comm) : weft_fail_memory(sizeof *plan);
    if (error) {
        free(plan);
        return error;
    }
    plan->recording = true;
    plan->steps = NULL;
    plan->recorded = 0;
    plan->capacity = 0;
    plan->played = 0;
    plan->task.resume = play;
    *made = plan;
    return MPI_SUCCESS;
}

weft_request *weft_plan_launch(weft_plan *plan)
{
    weft_request *request = plan->request;
    play(&plan->task);
    return request;
}
