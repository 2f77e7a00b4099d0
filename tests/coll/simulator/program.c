/* The plan's verbs, which here turn an algorithm into a stream of actions. */
#include "coll/cells.h"
#include "coll/simulator/machine.h"

#include <stdlib.h>
#include <string.h>

enum {
    STACK_BYTES =
        64 * 1024 + 5 * 64, /* so that the stacks do not all fall in the same cache sets */
    PAGE = 4096,
};

static ucontext_t player;
static char *stacks;

void emit(weft_plan *plan, action a)
{
    program *p = program_of(plan);
    p->actions[p->made++] = a;
    if (p->made == ACTIONS_AHEAD) {
        swapcontext(&p->context, &player);
    }
}

uintptr_t address_of(weft_plan *plan, weft_buffer buffer, size_t bytes)
{
    const program *p = program_of(plan);
    if (buffer.bytes != bytes) {
        report(LENGTHS_DIFFER, p->rank);
    }
    bool is_owned = bytes == 0;
    for (size_t i = 0; i < p->owned_count && !is_owned; i++) {
        is_owned = buffer.base == p->owned[i].base && buffer.offset + bytes <= p->owned[i].bytes;
    }
    if (!is_owned) {
        report(OUT_OF_BOUNDS, p->rank);
    }
    return (uintptr_t)buffer.base + buffer.offset;
}

static action transfer_with(weft_plan *plan, weft_verb verb, int peer, size_t bytes)
{
    if (peer < 0 || peer >= plan->size || peer == plan->rank || plan->rank < 0) {
        report(NO_SUCH_PEER, program_of(plan)->rank);
        peer = 0;
    }
    return (action){.verb = verb,
                    .overlapped = plan->overlapping,
                    .peer = weft_plan_peer(plan, peer),
                    .bytes = bytes};
}

void weft_plan_send(weft_plan *plan, weft_buffer data, int peer)
{
    action a = transfer_with(plan, WEFT_SEND, peer, data.bytes);
    a.left = address_of(plan, data, a.bytes);
    emit(plan, a);
}

void weft_plan_recv(weft_plan *plan, weft_buffer into, int peer)
{
    action a = transfer_with(plan, WEFT_RECV, peer, into.bytes);
    a.out = address_of(plan, into, a.bytes);
    emit(plan, a);
}

void weft_plan_wait(weft_plan *plan)
{
    emit(plan, (action){.verb = WEFT_WAIT});
}

void weft_plan_join(weft_plan *plan)
{
    emit(plan, (action){.verb = WEFT_JOIN});
    weft_plan_wait(plan);
}

void weft_plan_copy(weft_plan *plan, weft_buffer to, weft_buffer from)
{
    if (weft_same_place(&to, &from)) {
        return;
    }
    action a = {.verb = WEFT_COPY, .bytes = from.bytes};
    a.out = address_of(plan, weft_slice(to, 0, a.bytes), a.bytes);
    a.left = address_of(plan, from, a.bytes);
    emit(plan, a);
}

void weft_plan_reduce(weft_plan *plan, weft_buffer out, weft_buffer left, weft_buffer right)
{
    action a = {.verb = WEFT_REDUCE, .bytes = out.bytes};
    a.out = address_of(plan, out, a.bytes);
    a.left = address_of(plan, left, a.bytes);
    a.right = address_of(plan, right, a.bytes);
    if (a.out == a.left && a.bytes > 0) {
        report(BUFFER_IN_USE, program_of(plan)->rank);
    }
    emit(plan, a);
}

static void combine(weft_plan *plan, weft_buffer out, weft_buffer mine, int peer, weft_side side)
{
    action a = transfer_with(plan, WEFT_COMBINE, peer, out.bytes);
    a.side = side;
    a.out = address_of(plan, out, a.bytes);
    a.left = address_of(plan, mine, a.bytes);
    emit(plan, a);
}

void weft_plan_recv_reduce(weft_plan *plan, weft_buffer out, weft_buffer mine, int peer,
                           weft_side side)
{
    combine(plan, out, mine, peer, side);
    weft_plan_wait(plan);
}

bool weft_plan_try_recv_reduce(weft_plan *plan, weft_buffer out, weft_buffer mine, int peer,
                               weft_side side)
{
    if (plan->reduction.kernel) {
        combine(plan, out, mine, peer, side);
    }
    return plan->reduction.kernel;
}

/* The ranks agree on every length here, so a cell needs none. */
void weft_plan_fill_cell(weft_plan *plan, weft_buffer cell, weft_buffer block)
{
    if (weft_fits_a_cell(block)) {
        weft_plan_copy(plan, weft_cell_data(cell, block.bytes), block);
    }
}

void weft_plan_await_cells(weft_plan *plan)
{
    weft_plan_wait(plan);
}

void weft_plan_empty_cell(weft_plan *plan, weft_buffer block, weft_buffer cell, int peer)
{
    if (weft_fits_a_cell(block)) {
        weft_plan_copy(plan, block, weft_cell_data(cell, block.bytes));
    } else {
        weft_plan_recv(plan, block, peer);
    }
}

weft_buffer weft_plan_scratch(weft_plan *plan, weft_buffer like)
{
    program *p = program_of(plan);
    p->scratch += like.bytes;
    world.outcome.scratch = weft_max(world.outcome.scratch, p->scratch);
    return new_buffer(p, like.type, like.bytes);
}

weft_buffer new_buffer(program *p, weft_datatype *type, size_t bytes)
{
    void *base;
    if (world.trial->without_data) {
        const weft_buffer *last = p->owned_count > 0 ? &p->owned[p->owned_count - 1] : NULL;
        base = (void *)(PAGE + (last ? (uintptr_t)last->base + last->bytes : 0));
    } else {
        base = memset(resize(NULL, bytes, 1), UNWRITTEN, bytes);
    }
    p->owned = resize(p->owned, p->owned_count + 1, sizeof *p->owned);
    p->owned[p->owned_count] = weft_buffer_of(base, bytes, type);
    return p->owned[p->owned_count++];
}

static void run_program(int rank)
{
    program *p = &world.programs[rank];
    call_collective(p);
    weft_plan_wait(&p->plan);
    p->ended = true;
}

const action *next_action(program *p)
{
    if (p->taken == p->made && !p->ended) {
        p->taken = 0;
        p->made = 0;
        swapcontext(&player, &p->context);
    }
    return p->taken < p->made ? &p->actions[p->taken++] : NULL;
}

static void start_program(program *p, int rank, const weft_host_map *map)
{
    p->rank = rank;
    p->plan.rank = rank;
    p->plan.size = world.trial->ranks;
    p->plan.map = map;
    p->plan.crowded = world.trial->crowded;
    p->plan.has_slots = world.trial->slots != NO_SLOTS && !world.trial->ignore_hosts;
    getcontext(&p->context);
    p->context.uc_stack.ss_sp = stacks + (size_t)rank * STACK_BYTES;
    p->context.uc_stack.ss_size = STACK_BYTES;
    p->context.uc_link = &player;
    makecontext(&p->context, (void (*)(void))run_program, 1, rank);
}

void start_programs(const weft_host_map *map)
{
    /* The stacks are kept for the next run, since fresh pages cost more than a small run does. */
    static int stack_count;
    const int ranks = world.trial->ranks;
    if (ranks > stack_count) {
        free(stacks);
        stacks = resize(NULL, ranks, STACK_BYTES);
        stack_count = ranks;
    }
    world.programs = allocate(ranks, sizeof *world.programs);
    for (int rank = 0; rank < ranks; rank++) {
        start_program(&world.programs[rank], rank, map);
    }
}

void stop_programs(void)
{
    for (int rank = 0; rank < world.trial->ranks; rank++) {
        program *p = &world.programs[rank];
        for (size_t i = 0; i < p->owned_count && !world.trial->without_data; i++) {
            free(p->owned[i].base);
        }
        free(p->owned);
        free_parts(p);
    }
    free(world.programs);
}
