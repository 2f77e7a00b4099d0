/* Recorded plans: played once for a nonblocking call, and at each start for a persistent one. */
#include "base/error.h"
#include "base/hash.h"
#include "base/lock.h"
#include "coll/steps.h"

#include <stdlib.h>

enum {
    FIRST_STEPS = 1024 / sizeof(weft_step), /* The C library is quickest up to that length. */
};

typedef struct {
    weft_persistent persistent;
    weft_plan *plan;
    weft_request *model; /* the recording's, whose communicator, tag and error each start takes */
} kept_plan;

static void for_each_type(const weft_step *step, void (*action)(weft_datatype *))
{
    weft_datatype *types[] = {step->out.type, step->left.type, step->right.type};
    for (size_t i = 0; i < weft_length_of(types); i++) {
        if (types[i]) {
            action(types[i]);
        }
    }
}

WEFT_NOINLINE static bool grow(weft_plan *plan)
{
    const size_t capacity = weft_max(2 * plan->capacity, FIRST_STEPS);
    weft_step *steps = reallocarray(plan->steps, capacity, sizeof *steps);
    if (!steps) {
        weft_plan_break_off(plan, weft_fail_memory(capacity * sizeof *steps));
        return false;
    }
    plan->steps = steps;
    plan->capacity = capacity;
    return true;
}

weft_step *weft_plan_next_step(weft_plan *plan)
{
    return plan->recorded < plan->capacity || grow(plan) ? &plan->steps[plan->recorded] : NULL;
}

void weft_plan_keep_step(weft_plan *plan)
{
    const weft_step *step = &plan->steps[plan->recorded++];
    for_each_type(step, weft_datatype_retain);
    plan->bytes += step->out.type ? step->out.bytes : step->left.type ? step->left.bytes : 0;
}

size_t weft_plan_branch(weft_plan *recorded, int32_t *value, int wanted)
{
    weft_step *step = recorded->broken ? NULL : weft_plan_next_step(recorded);
    if (!step) {
        return 0;
    }
    *step = (weft_step){.verb = WEFT_BRANCH, .peer = wanted, .argument = value};
    weft_plan_keep_step(recorded);
    return recorded->recorded;
}

void weft_plan_end_branch(weft_plan *recorded, size_t branch)
{
    recorded->steps[branch - 1].skip_to = recorded->recorded;
}

static void discard(weft_plan *plan)
{
    for (size_t i = 0; i < plan->recorded; i++) {
        for_each_type(&plan->steps[i], weft_datatype_release);
    }
    for (size_t i = 0; i < plan->parts_listed; i++) {
        weft_datatype_release(plan->parts[i].buffer.type);
    }
    weft_scratch_free(plan->scratch);
    weft_scratch_free(plan->arrivals);
    free(plan->steps);
    free(plan);
}

/* For a step that calls the program's own operation. */
static void wait_for_program(weft_plan *plan)
{
    (weft_plan_has_transfers(plan) ? weft_request_suspend : weft_request_postpone)(plan->request,
                                                                                   &plan->task);
}

static bool computes_on_device(const weft_step *step)
{
    return (step->verb == WEFT_COPY || step->verb == WEFT_REDUCE) &&
           (step->out.device || step->left.device || (step->right.type && step->right.device));
}

static void on_device_step_done(void *owner, int error)
{
    weft_plan *plan = owner;
    const bool awaited = plan->device_step == WEFT_DEVICE_AWAITED;
    plan->device_step = WEFT_DEVICE_IDLE;
    weft_plan_fail(plan, error);
    if (awaited) {
        plan->played++;
        plan->task.resume(&plan->task);
    }
}

/* Returns whether the step has ended. Later steps need its result, but not the plan's transfers. */
WEFT_NOINLINE static bool start_on_device(weft_plan *plan, const weft_step *step)
{
    plan->device_step = WEFT_DEVICE_STARTING;
    if (step->verb == WEFT_COPY) {
        weft_pipeline_copy(&step->out, &step->left, on_device_step_done, plan);
    } else {
        weft_pipeline_reduce(&plan->reduction, &step->out, &step->left, &step->right,
                             on_device_step_done, plan);
    }
    if (plan->device_step == WEFT_DEVICE_IDLE) {
        return true;
    }
    plan->device_step = WEFT_DEVICE_AWAITED;
    return false;
}

/* Plays a wait or a step that has one in it. Returns false if it is to be played again, once the
 * plan's transfers have ended. */
static bool play_waiting(weft_plan *plan, const weft_step *step)
{
    if (step->verb == WEFT_WRITE_EACH || step->verb == WEFT_WRITE_ONCE) {
        return weft_plan_try_write(plan, &step->slots, step->verb == WEFT_WRITE_ONCE);
    }
    if (step->verb == WEFT_READ_PARTS && !plan->reading) {
        plan->reading = true;
        weft_plan_start_read(plan, &step->slots);
    }
    if (weft_plan_has_transfers(plan)) {
        return false;
    }
    plan->reading = false;
    if (step->verb == WEFT_READ_PARTS && step->slots.reduces) {
        weft_plan_combine_parts(plan, &step->out);
    }
    return true;
}

/* Plays steps until one has to wait. Returns whether all are done. */
static bool play(weft_plan *plan)
{
    for (; plan->played < plan->recorded && !plan->broken; plan->played++) {
        const weft_step *step = &plan->steps[plan->played];
        if (step->verb == WEFT_REDUCE && !plan->reduction.kernel && weft_in_background) {
            wait_for_program(plan);
            return false;
        }
        if (weft_unlikely(computes_on_device(step)) && !plan->request->error) {
            if (!start_on_device(plan, step)) {
                return false;
            }
        } else if (step->verb < WEFT_BRANCH) {
            weft_plan_run(plan, step);
        } else if (step->verb == WEFT_BRANCH) {
            const bool taken = !plan->request->error && *(int32_t *)step->argument == step->peer;
            plan->played = taken ? plan->played : step->skip_to - 1;
        } else if (!play_waiting(plan, step)) {
            break;
        }
    }
    if (weft_unlikely(plan->broken)) {
        weft_plan_adopt_overlapped(plan);
    }
    if (weft_plan_has_transfers(plan)) {
        weft_request_suspend(plan->request, &plan->task);
        return false;
    }
    return true;
}

/* Plays the first steps now, or leaves them to the background thread. A short collective gains from
 * that thread only if it has several rounds, and then its first is still worth sending at once. */
static void set_off(weft_plan *plan)
{
    fegetmode(&weft_worker.background.arithmetic);
    const bool has_rounds = plan->size > 2;
    if (weft_background_expect(has_rounds ? WEFT_LONG_WORK : plan->bytes) &&
        plan->bytes >= WEFT_LONG_WORK) {
        weft_request_schedule(plan->request, &plan->task);
    } else {
        plan->task.resume(&plan->task);
    }
}

WEFT_NOINLINE static void resume_once(weft_task *task)
{
    weft_plan *plan = weft_container_of(task, weft_plan, task);
    if (!play(plan)) {
        return;
    }
    weft_request *request = plan->request;
    if (plan->epilogue) {
        request->error = plan->epilogue(plan->argument, request->error);
    }
    discard(plan);
    weft_request_part_done(request);
}

int weft_plan_record(weft_comm *comm, weft_plan **made)
{
    weft_plan *plan = malloc(sizeof *plan);
    const int error = plan ? weft_plan_begin_recording(plan, comm) : weft_fail_memory(sizeof *plan);
    if (error) {
        free(plan);
        return error;
    }
    plan->plain = false;
    plan->recording = true;
    plan->steps = NULL;
    plan->recorded = 0;
    plan->capacity = 0;
    plan->played = 0;
    plan->bytes = 0;
    plan->reading = false;
    plan->epilogue = NULL;
    plan->request->call = weft_call;
    *made = plan;
    return MPI_SUCCESS;
}

weft_request *weft_plan_launch(weft_plan *plan)
{
    weft_request *request = plan->request;
    plan->task.resume = resume_once;
    set_off(plan);
    return request;
}

void weft_plan_launch_for(weft_request *parent, weft_plan *plan)
{
    weft_request_adopt(parent, plan->request);
    plan->task.resume = resume_once;
    resume_once(&plan->task);
}

static void resume_kept(weft_task *task)
{
    weft_plan *plan = weft_container_of(task, weft_plan, task);
    if (play(plan)) {
        weft_request_part_done(plan->request);
    }
}

/* `latest` is the device that was fenced last, which need not be again. */
static int fence(const weft_buffer *buffer, const weft_device **latest)
{
    if (!buffer->type || !weft_is_unordered(buffer->device) ||
        weft_same_device(buffer->device, *latest)) {
        return MPI_SUCCESS;
    }
    *latest = buffer->device;
    return weft_buffer_fence(buffer);
}

WEFT_NOINLINE static int fence_buffers(const weft_plan *plan)
{
    const weft_device *latest = NULL;
    for (const weft_step *step = plan->steps; step < plan->steps + plan->recorded; step++) {
        WEFT_TRY(fence(&step->out, &latest));
        WEFT_TRY(fence(&step->left, &latest));
        WEFT_TRY(fence(&step->right, &latest));
    }
    for (size_t i = 0; i < plan->parts_listed; i++) {
        WEFT_TRY(fence(&plan->parts[i].buffer, &latest));
    }
    return MPI_SUCCESS;
}

static int start_kept(weft_persistent *persistent, weft_request **made)
{
    const kept_plan *kept = weft_container_of(persistent, kept_plan, persistent);
    const weft_request *model = kept->model;
    weft_plan *plan = kept->plan;
    WEFT_TRY(weft_unlikely(weft_devices_in_use) ? fence_buffers(plan) : MPI_SUCCESS);
    WEFT_TRY(weft_request_new(WEFT_REQUEST_PARENT, model->comm, &model->buffer, model->rank,
                              weft_persistent_tag(model->tag), made));
    plan->request = *made;
    plan->request->error = model->error;
    plan->request->call = model->call;
    plan->broken = false;
    plan->played = 0;
    plan->reading = false;
    plan->has_quit = false;
    plan->key = weft_mix(plan->key);
    plan->first_slot = (plan->first_slot + WEFT_SLOTS_A_CALL) % WEFT_SLOTS;
    set_off(plan);
    return MPI_SUCCESS;
}

static void destroy_kept(weft_persistent *persistent)
{
    kept_plan *kept = weft_container_of(persistent, kept_plan, persistent);
    discard(kept->plan);
    weft_request_free(kept->model);
    free(kept);
}

int weft_plan_keep(weft_plan *plan, weft_persistent **made)
{
    weft_request *model = plan->request;
    kept_plan *kept = plan->broken ? NULL : malloc(sizeof *kept);
    if (!kept) {
        const int error = plan->broken ? model->error : weft_fail_memory(sizeof *kept);
        discard(plan);
        weft_request_free(model);
        return error;
    }
    plan->task.resume = resume_kept;
    weft_request_part_done(model); /* so that it does not count as under way */
    *kept = (kept_plan){
        {.start = start_kept, .destroy = destroy_kept, .comm = model->comm},
        plan,
        model,
    };
    *made = &kept->persistent;
    return MPI_SUCCESS;
}
