#include "buffer/pipeline.h"

#include "base/error.h"
#include "buffer/scratch.h"

#include <stdlib.h>

enum {
    RING = 4, /* chunks */
    PINNED_CHUNK = 256 * 1024,
    DEVICE_CHUNK = 8 * 1024 * 1024,
    MOST_STAGES = 4, /* A reduction may bring both operands, and then take its result back. */

    /* A pipeline that finds more operations than this under way waits for its own, which bounds the
     * pinned memory that many short messages hold. */
    MOST_PENDING = 32,
};

/* to = from, or to = from op right if `right` has a type. A side with no type is the caller. */
typedef struct {
    weft_buffer to;
    weft_buffer from;
    weft_buffer right;
} stage;

/* How many of a stage's chunks have begun to be filled, or emptied, and how many have ended. */
typedef struct {
    size_t begun;
    size_t ended;
} half;

struct weft_pipeline {
    stage stages[MOST_STAGES];
    int stage_count;
    int current;
    weft_reduction reduction;
    weft_datatype *types[2]; /* retained */
    weft_scratch *scratch;

    /* The current stage. One that needs no ring is a single chunk, which is only emptied. */
    size_t chunk_bytes; /* 0 if it needs no ring */
    size_t chunks;
    weft_buffer ring[RING];
    half filling;
    half emptying;
    size_t written; /* by the caller, into the chunk that is being filled */

    int pending; /* device operations */
    bool open;   /* The caller has not closed it yet. */
    int error;
    weft_done *done; /* NULL if the caller waits */
    void *owner;
};

static weft_device *device_for(const weft_buffer *to, const weft_buffer *from)
{
    return to->device ? to->device : from->device;
}

/* The operation for a reduction, or for a copy of which at least one side is dense. */
static weft_device_op op_for(const weft_pipeline *self, const stage *step)
{
    const weft_buffer *to = &step->to;
    const weft_buffer *from = &step->from;
    if (step->right.type) {
        return (weft_device_op){
            .kind = WEFT_DEVICE_REDUCE,
            .to = weft_element(to, 0),
            .from = weft_element(from, 0),
            .right = weft_element(&step->right, 0),
            .length = to->bytes / to->type->size,
            .type = to->type,
            .operation = self->reduction.operation,
        };
    }
    weft_device_op op = {.kind = WEFT_DEVICE_COPY, .length = from->bytes};
    const weft_buffer *scattered = !from->type->dense ? from : !to->type->dense ? to : NULL;
    if (scattered) {
        op.kind = scattered == from ? WEFT_DEVICE_PACK : WEFT_DEVICE_UNPACK;
        op.type = scattered->type;
        op.offset = scattered->offset;
    }
    op.to = scattered == to ? to->base : weft_dense_address(to, 0);
    op.from = scattered == from ? from->base : weft_dense_address(from, 0);
    op.source = to->device && to->device != from->device ? from->device : NULL;
    return op;
}

/* The driver waits for a copy to or from the program's host memory, which may be pageable. */
static bool needs_ring(const weft_pipeline *self, const stage *step)
{
    const weft_buffer *to = &step->to;
    const weft_buffer *from = &step->from;
    if (!to->type || !from->type) {
        return true;
    }
    if (step->right.type || !device_for(to, from)) {
        return false;
    }
    if (to->type->dense && from->type->dense) {
        return self->done && !(to->device && from->device);
    }
    return to->device != from->device || !(to->type->dense || from->type->dense);
}

static void begin_stage(weft_pipeline *self)
{
    const stage *step = &self->stages[self->current];
    const size_t chunk = step->to.device == step->from.device ? DEVICE_CHUNK : PINNED_CHUNK;
    self->chunk_bytes = needs_ring(self, step) ? chunk : 0;
    self->chunks = self->chunk_bytes ? weft_round_up(step->from.bytes, chunk) / chunk : 1;
    self->emptying = self->filling = (half){0};
    self->filling.begun = self->filling.ended = self->chunk_bytes ? 0 : 1;
}

/* The part of a stage's buffer that goes through chunk `number`. */
static weft_buffer part_of(const weft_pipeline *self, weft_buffer whole, size_t number)
{
    whole.bytes = self->stages[self->current].from.bytes;
    return weft_slice(whole, number * self->chunk_bytes, self->chunk_bytes);
}

/* Gives the memory for the next chunk to be filled. */
static int next_chunk(weft_pipeline *self, weft_buffer **chunk)
{
    const stage *step = &self->stages[self->current];
    const size_t number = self->filling.begun;
    *chunk = &self->ring[number % RING];
    const size_t bytes = part_of(self, step->from, number).bytes;
    if (number < RING) {
        WEFT_TRY(weft_scratch_from_pool(&self->scratch, device_for(&step->to, &step->from),
                                        step->to.device != step->from.device, bytes, *chunk));
    }
    (*chunk)->bytes = bytes;
    return MPI_SUCCESS;
}

static bool has_free_chunk(const weft_pipeline *self)
{
    return self->filling.begun < weft_min(self->chunks, self->emptying.ended + RING);
}

static void advance(weft_pipeline *self);
static void finish_if_over(weft_pipeline *self);

static void end_operation(weft_pipeline *self, half *side, int error)
{
    side->ended++;
    self->pending--;
    self->error = self->error ? self->error : error;
    advance(self);
    finish_if_over(self);
}

static void on_filled(void *self, int error)
{
    end_operation(self, &((weft_pipeline *)self)->filling, error);
}

static void on_emptied(void *self, int error)
{
    end_operation(self, &((weft_pipeline *)self)->emptying, error);
}

/* Fills or empties one chunk: at once on the host, and otherwise by an operation of the device. */
static int move(weft_pipeline *self, half *side, const stage *step)
{
    weft_device *device = device_for(&step->to, &step->from);
    side->begun++;
    if (!device) {
        side->ended++;
        return step->right.type
                   ? weft_buffer_reduce(&self->reduction, &step->to, &step->from, &step->right)
                   : weft_buffer_copy(&step->to, &step->from);
    }
    const weft_device_op op = op_for(self, step);
    const weft_direction direction = step->to.device ? WEFT_INWARD : WEFT_OUTWARD;
    weft_done *ended = side == &self->filling ? on_filled : on_emptied;
    WEFT_TRY(weft_device_start(device, direction, &op, ended, self));
    self->pending++;
    return MPI_SUCCESS;
}

/* Starts all that can be started. */
static int run(weft_pipeline *self)
{
    while (self->current < self->stage_count) {
        const stage *step = &self->stages[self->current];
        const size_t full = self->emptying.begun;
        if (step->to.type && full < self->filling.ended) {
            const stage out = {part_of(self, step->to, full), self->ring[full % RING], {0}};
            WEFT_TRY(move(self, &self->emptying, self->chunk_bytes ? &out : step));
        } else if (step->from.type && has_free_chunk(self)) {
            weft_buffer *chunk;
            WEFT_TRY(next_chunk(self, &chunk));
            const stage in = {*chunk, part_of(self, step->from, self->filling.begun), {0}};
            WEFT_TRY(move(self, &self->filling, &in));
        } else if (self->emptying.ended < self->chunks) {
            break;
        } else if (++self->current < self->stage_count) {
            begin_stage(self);
        }
    }
    return MPI_SUCCESS;
}

static void advance(weft_pipeline *self)
{
    self->error = self->error ? self->error : run(self);
}

/* Frees a pipeline that is closed and has no operation left under way. */
static void finish_if_over(weft_pipeline *self)
{
    if (self->open || self->pending > 0) {
        return;
    }
    weft_scratch_free(self->scratch);
    weft_datatype_release(self->types[0]);
    weft_datatype_release(self->types[1]);
    if (self->done) {
        self->done(self->owner, self->error);
    }
    free(self);
}

static weft_pipeline *new_pipeline(const weft_buffer *to, const weft_buffer *from, weft_done *done,
                                   void *owner)
{
    weft_pipeline *self = malloc(sizeof *self);
    if (self) {
        *self = (weft_pipeline){
            .types = {to->type, from->type}, .open = true, .done = done, .owner = owner};
        weft_datatype_retain(to->type);
        weft_datatype_retain(from->type);
    } else if (done) {
        done(owner, weft_fail_memory(sizeof *self));
    }
    return self;
}

static void add_copy(weft_pipeline *self, const weft_buffer *to, const weft_buffer *from)
{
    if (from->bytes > 0 && !weft_same_place(to, from)) {
        self->stages[self->stage_count++] = (stage){.to = *to, .from = *from};
    }
}

void weft_pipeline_close(weft_pipeline *pipeline)
{
    pipeline->open = false;
    finish_if_over(pipeline);
}

static void await_if_crowded(weft_pipeline *self)
{
    while (self->pending > 0 && weft_device_ops_pending > MOST_PENDING) {
        weft_devices_await(self);
    }
}

/* Starts the stages that have been added. Returns their error, unless `done` is to be told it. */
static int launch(weft_pipeline *self, bool wait)
{
    begin_stage(self);
    advance(self);
    await_if_crowded(self);
    while (self->pending > 0 && wait) {
        weft_devices_await(self);
    }
    const int error = self->done ? MPI_SUCCESS : self->error;
    weft_pipeline_close(self);
    return error;
}

int weft_pipeline_copy(const weft_buffer *to, const weft_buffer *from, weft_done *done, void *owner)
{
    weft_pipeline *self = new_pipeline(to, from, done, owner);
    if (!self) {
        return done ? MPI_SUCCESS : weft_fail_memory(sizeof *self);
    }
    add_copy(self, to, from);
    return launch(self, !done);
}

/* Replaces a buffer with scratch in the memory of `device`, or of the host, unless it is there. */
static int relocate(weft_pipeline *self, weft_device *device, weft_buffer *buffer)
{
    const weft_buffer original = *buffer;
    if (original.device == device) {
        return MPI_SUCCESS;
    }
    if (!device) {
        buffer->device = NULL;
        return weft_scratch_new(&self->scratch, buffer, buffer);
    }
    const size_t span = original.bytes / original.type->size * original.type->extent;
    WEFT_TRY(weft_scratch_from_pool(&self->scratch, device, false, span, buffer));
    buffer->type = original.type;
    buffer->bytes = original.bytes;
    return MPI_SUCCESS;
}

/* It is done where its result is to be, unless that is a device which lacks the arithmetic. */
static int add_reduction(weft_pipeline *self, const stage *given)
{
    const bool has_kernel =
        self->reduction.kernel && weft_device_can_reduce(given->to.type->number);
    weft_device *device = has_kernel ? given->to.device : NULL;
    stage near = *given;
    WEFT_TRY(relocate(self, device, &near.to));
    WEFT_TRY(relocate(self, device, &near.from));
    WEFT_TRY(relocate(self, device, &near.right));
    add_copy(self, &near.from, &given->from);
    add_copy(self, &near.right, &given->right);
    self->stages[self->stage_count++] = near;
    add_copy(self, &given->to, &near.to);
    return MPI_SUCCESS;
}

int weft_pipeline_reduce(const weft_reduction *reduction, const weft_buffer *out,
                         const weft_buffer *left, const weft_buffer *right, weft_done *done,
                         void *owner)
{
    weft_pipeline *self = new_pipeline(out, left, done, owner);
    if (!self) {
        return done ? MPI_SUCCESS : weft_fail_memory(sizeof *self);
    }
    self->reduction = *reduction;
    self->error = out->bytes > 0 ? add_reduction(self, &(stage){*out, *left, *right}) : MPI_SUCCESS;
    return launch(self, !done || !reduction->kernel);
}

weft_pipeline *weft_pipeline_open(const weft_buffer *to, const weft_buffer *from, weft_done *done,
                                  void *owner)
{
    const weft_buffer *data = to ? to : from;
    weft_pipeline *self = new_pipeline(data, data, done, owner);
    if (self) {
        const weft_buffer caller = {.bytes = data->bytes};
        add_copy(self, to ? to : &caller, from ? from : &caller);
        begin_stage(self);
    }
    return self;
}

int weft_pipeline_read(weft_pipeline *pipeline, size_t offset, weft_buffer *chunk, size_t *within)
{
    const size_t number = offset / pipeline->chunk_bytes;
    pipeline->emptying.ended = number;
    advance(pipeline);
    *chunk = number < pipeline->filling.ended ? pipeline->ring[number % RING] : weft_bytes(NULL, 0);
    *within = offset % pipeline->chunk_bytes;
    return pipeline->error;
}

/* Gives the chunk that the caller is filling. */
static int chunk_to_write(weft_pipeline *self, weft_buffer **chunk)
{
    *chunk = &self->ring[self->filling.begun % RING];
    if (self->written > 0) {
        return self->error;
    }
    /* A packet cannot be put back, and the device needs nothing of us to finish. */
    while (!self->error && !has_free_chunk(self)) {
        weft_devices_await(self);
    }
    return self->error ? self->error : next_chunk(self, chunk);
}

void weft_pipeline_write(weft_pipeline *pipeline, const void *data, size_t length)
{
    weft_buffer *chunk;
    for (size_t done = 0; done < length;) {
        pipeline->error = chunk_to_write(pipeline, &chunk);
        if (pipeline->error) {
            return;
        }
        const size_t piece = weft_min(length - done, chunk->bytes - pipeline->written);
        weft_buffer_write(chunk, pipeline->written, piece, (const char *)data + done);
        done += piece;
        pipeline->written = (pipeline->written + piece) % chunk->bytes;
        if (pipeline->written == 0) {
            pipeline->filling.ended = ++pipeline->filling.begun;
            advance(pipeline);
        }
    }
    await_if_crowded(pipeline);
}
