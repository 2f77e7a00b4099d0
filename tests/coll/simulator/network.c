/* Plays the ranks' actions in the order of simulated time: matches transfers, moves and combines
 * the data, and keeps the counts. */
#include "coll/simulator/agenda.h"
#include "coll/simulator/machine.h"

#include <stdlib.h>
#include <string.h>

link_model shared_memory = {.latency = 0.2e-6, .gap = 0.05e-6, .bandwidth = 10e9};
link_model network = {.latency = 2e-6, .gap = 0.1e-6, .bandwidth = 12.5e9};

typedef struct {
    double time;
    int steps;
    int network_steps;
} moment;

typedef struct {
    action action;
    moment started;
    bool matched;
} transfer;

/* When each direction is next free. */
typedef struct {
    double out;
    double in;
} port;

typedef struct {
    moment now;
    moment after_wait;
    transfer *transfers; /* since the last wait */
    int transfer_count;
    int capacity;
    int unmatched;
    bool waiting;
    bool done;
    port port;
} process;

static process *processes;
static port *host_ports;
static agenda ready;

/* In a barrier, a set for each rank of those that it has heard from at any remove, and one of those
 * that it will have after its wait. News goes only the way that a message does, since a real send
 * may complete before it is received. */
static uint64_t *heard;
static uint64_t *hearing;
static size_t set_words;

static void add_set(uint64_t *to, int to_rank, const uint64_t *from, int from_rank)
{
    for (size_t i = 0; i < set_words; i++) {
        to[to_rank * set_words + i] |= from[from_rank * set_words + i];
    }
}

static bool has_heard_from_all(int rank)
{
    int count = 0;
    for (size_t i = 0; i < set_words; i++) {
        count += __builtin_popcountll(heard[rank * set_words + i]);
    }
    return count == world.trial->ranks;
}

static moment later(moment a, moment b)
{
    return (moment){a.time > b.time ? a.time : b.time, (int)weft_max(a.steps, b.steps),
                    (int)weft_max(a.network_steps, b.network_steps)};
}

static void reduce(uintptr_t out, uintptr_t left, uintptr_t right, size_t bytes)
{
    const weft_buffer to = weft_buffer_of((void *)out, bytes, world.type);
    const weft_buffer from_left = weft_buffer_of((void *)left, bytes, world.type);
    const weft_buffer from_right = weft_buffer_of((void *)right, bytes, world.type);
    if (out != left || world.reduction.kernel) {
        weft_buffer_reduce(&world.reduction, &to, &from_left, &from_right);
        return;
    }
    const weft_buffer spare = weft_buffer_of(resize(NULL, bytes, 1), bytes, world.type);
    weft_buffer_reduce(&world.reduction, &spare, &from_left, &from_right);
    weft_buffer_copy(&to, &spare);
    free(spare.base);
}

/* Fills an action's `out`. A receive takes the data at `sent`. */
static void write_out(int rank, const action *a, uintptr_t sent)
{
    if (world.trial->without_data || a->bytes == 0) {
        return;
    }
    world.acting = rank;
    if (a->verb == WEFT_REDUCE) {
        reduce(a->out, a->left, a->right, a->bytes);
    } else if (a->verb == WEFT_COMBINE && a->side == WEFT_LEFT) {
        reduce(a->out, sent, a->left, a->bytes);
    } else if (a->verb == WEFT_COMBINE) {
        reduce(a->out, a->left, sent, a->bytes);
    } else {
        memmove((void *)a->out, (void *)(a->verb == WEFT_COPY ? a->left : sent), a->bytes);
    }
}

static double occupy(double *free_at, double from, double duration)
{
    *free_at = (*free_at > from ? *free_at : from) + duration;
    return *free_at;
}

/* Counts a transfer that can begin at `start`, and returns when it arrives. */
static moment carry(int sender, int receiver, size_t bytes, moment start)
{
    const bool crosses = world.host_of[sender] != world.host_of[receiver];
    traffic *counts = crosses ? &world.outcome.between_hosts : &world.outcome.on_hosts;
    counts->messages++;
    counts->bytes += bytes;

    const link_model *link = crosses ? &network : &shared_memory;
    port *from = crosses ? &host_ports[world.host_of[sender]] : &processes[sender].port;
    port *to = crosses ? &host_ports[world.host_of[receiver]] : &processes[receiver].port;
    const double duration = link->gap + (double)bytes / link->bandwidth;
    const double sent = occupy(&from->out, start.time, duration);
    const double received = occupy(&to->in, start.time, duration);
    return (moment){(sent > received ? sent : received) + link->latency, start.steps + 1,
                    start.network_steps + crosses};
}

static void wake_if_free(int rank)
{
    process *p = &processes[rank];
    if (p->waiting && p->unmatched == 0) {
        p->now = later(p->now, p->after_wait);
        agenda_add(&ready, (appointment){world.trial->untimed ? 0 : p->now.time, rank});
    }
}

static void complete(int rank, transfer *t, moment arrival)
{
    t->matched = true;
    processes[rank].after_wait = later(processes[rank].after_wait, arrival);
    processes[rank].unmatched--;
    wake_if_free(rank);
}

static void match(transfer *send, transfer *receive)
{
    const int sender = receive->action.peer;
    const int receiver = send->action.peer;
    if (send->action.bytes != receive->action.bytes) {
        report(LENGTHS_DIFFER, receiver);
        return;
    }
    write_out(receiver, &receive->action, send->action.left);
    add_set(hearing, receiver, heard, sender);
    const moment arrival =
        carry(sender, receiver, send->action.bytes, later(send->started, receive->started));
    complete(sender, send, arrival);
    complete(receiver, receive, arrival);
}

static void start_transfer(int rank, const action *a)
{
    process *p = &processes[rank];
    if (p->transfer_count == p->capacity) {
        p->capacity = 2 * p->capacity + 2;
        p->transfers = resize(p->transfers, p->capacity, sizeof *p->transfers);
    }
    transfer *ours = &p->transfers[p->transfer_count++];
    *ours = (transfer){.action = *a, .started = p->now};
    p->unmatched++;

    const bool sends = a->verb == WEFT_SEND;
    const process *peer = &processes[a->peer];
    for (int i = 0; i < peer->transfer_count; i++) {
        transfer *theirs = &peer->transfers[i];
        if (!theirs->matched && theirs->action.peer == rank &&
            (theirs->action.verb == WEFT_SEND) != sends) {
            match(sends ? ours : theirs, sends ? theirs : ours);
            return;
        }
    }
}

/* Whether `writer` writes anything that `other` reads or writes. */
static bool disturbs(const action *writer, const action *other)
{
    if (!writer->out || writer->bytes == 0 || other->bytes == 0) {
        return false;
    }
    const uintptr_t used[] = {other->out, other->left, other->right};
    for (size_t i = 0; i < weft_length_of(used); i++) {
        if (used[i] && used[i] < writer->out + writer->bytes &&
            writer->out < used[i] + other->bytes) {
            return true;
        }
    }
    return false;
}

static void play_action(int rank, const action *a)
{
    process *p = &processes[rank];
    for (int i = 0; i < p->transfer_count; i++) {
        if (disturbs(a, &p->transfers[i].action) || disturbs(&p->transfers[i].action, a)) {
            report(BUFFER_IN_USE, rank);
            return;
        }
    }
    if (a->verb == WEFT_COPY || a->verb == WEFT_REDUCE) {
        write_out(rank, a, 0);
        p->now.time += (double)a->bytes / shared_memory.bandwidth;
    } else {
        start_transfer(rank, a);
    }
}

/* Plays a rank from the end of one wait to the start of the next. */
static void advance(int rank)
{
    process *p = &processes[rank];
    p->waiting = false;
    p->transfer_count = 0;
    add_set(heard, rank, hearing, rank);
    while (!p->waiting) {
        const action *a = next_action(&world.programs[rank]);
        p->done = !a;
        if (!a || world.outcome.fault != NO_FAULT) {
            return;
        }
        if (a->verb == WEFT_WAIT) {
            p->waiting = p->transfer_count > 0;
        } else {
            play_action(rank, a);
        }
    }
    wake_if_free(rank);
}

static void conclude(int ranks)
{
    moment end = {0};
    for (int rank = 0; rank < ranks; rank++) {
        if (!processes[rank].done) {
            report(DEADLOCK, rank);
        } else if (set_words > 0 && !has_heard_from_all(rank)) {
            report(LEFT_EARLY, rank);
        }
        end = later(end, processes[rank].now);
        free(processes[rank].transfers);
    }
    world.outcome.seconds = end.time;
    world.outcome.steps = end.steps;
    world.outcome.network_steps = end.network_steps;
}

void play_programs(void)
{
    const int ranks = world.trial->ranks;
    processes = allocate(ranks, sizeof *processes);
    host_ports = allocate(ranks, sizeof *host_ports);
    ready = (agenda){.heap = allocate(ranks, sizeof *ready.heap)};
    set_words = world.trial->collective == BARRIER ? (ranks + 63) / 64 : 0;
    heard = allocate(ranks * set_words, sizeof *heard);
    hearing = allocate(ranks * set_words, sizeof *hearing);
    for (int rank = 0; rank < ranks; rank++) {
        if (set_words > 0) {
            heard[rank * set_words + rank / 64] = UINT64_C(1) << rank % 64;
        }
        agenda_add(&ready, (appointment){0, rank});
    }

    while (ready.count > 0 && world.outcome.fault == NO_FAULT) {
        advance(agenda_take(&ready));
    }
    conclude(ranks);
    free(processes);
    free(host_ports);
    free(ready.heap);
    free(heard);
    free(hearing);
}
