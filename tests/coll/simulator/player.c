/* Plays the ranks' actions in the order of simulated time, and moves and combines their data. */
#include "coll/simulator/player.h"

#include "coll/simulator/agenda.h"

#include <stdlib.h>
#include <string.h>

process *processes;
static agenda ready;

static const range nowhere = {UINTPTR_MAX, 0};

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

void write_out(int rank, const action *a, uintptr_t sent)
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
        memmove((void *)a->out, (void *)sent, a->bytes);
    }
}

static bool touches(const action *a, uintptr_t start, size_t bytes)
{
    return (a->out && overlap(a->out, a->bytes, start, bytes)) ||
           (a->left && overlap(a->left, a->bytes, start, bytes)) ||
           (a->right && overlap(a->right, a->bytes, start, bytes));
}

/* Whether `writer` writes anything that `other` reads or writes. */
static bool disturbs(const action *writer, const action *other)
{
    return writer->out && touches(other, writer->out, writer->bytes);
}

static size_t length_of(range r)
{
    return r.end > r.start ? r.end - r.start : 0;
}

static void cover(range *r, uintptr_t start, size_t bytes)
{
    if (start && bytes > 0) {
        *r = (range){weft_min(r->start, start), weft_max(r->end, start + bytes)};
    }
}

void check_buffers(int rank, const action *a)
{
    const process *p = &processes[rank];
    if (!touches(a, p->written.start, length_of(p->written)) &&
        !(a->out && overlap(a->out, a->bytes, p->read.start, length_of(p->read)))) {
        return;
    }
    for (int i = 0; i < p->transfer_count; i++) {
        if (disturbs(a, &p->transfers[i].action) || disturbs(&p->transfers[i].action, a)) {
            report(BUFFER_IN_USE, rank);
        }
    }
}

transfer *start_transfer(int rank, const action *a)
{
    process *p = &processes[rank];
    check_buffers(rank, a);
    cover(&p->read, a->left, a->bytes);
    cover(&p->written, a->out, a->bytes);
    if (p->transfer_count == p->capacity) {
        p->capacity = 2 * p->capacity + 2;
        p->transfers = resize(p->transfers, p->capacity, sizeof *p->transfers);
    }
    p->awaited += !a->overlapped;
    p->overlapped += a->overlapped;
    p->transfers[p->transfer_count] = (transfer){.action = *a, .started = p->now};
    return &p->transfers[p->transfer_count++];
}

transfer *first_unmatched(int rank, int peer, bool sends)
{
    process *p = &processes[rank];
    while (p->first_open < p->transfer_count && p->transfers[p->first_open].matched) {
        p->first_open++;
    }
    for (int i = p->first_open; i < p->transfer_count; i++) {
        transfer *t = &p->transfers[i];
        if (t->action.peer == peer && !t->matched && (t->action.verb == WEFT_SEND) == sends) {
            return t;
        }
    }
    return NULL;
}

static void wake_if_free(int rank)
{
    process *p = &processes[rank];
    if (p->waiting && p->awaited == 0) {
        p->now = later(p->now, p->after_wait);
        agenda_add(&ready, (appointment){world.trial->untimed ? 0 : p->now.time, rank});
    }
}

void stop_awaiting(int rank)
{
    processes[rank].awaited--;
    wake_if_free(rank);
}

void complete(int rank, transfer *t, moment arrival)
{
    t->matched = true;
    if (t->action.overlapped) {
        processes[rank].after_join = later(processes[rank].after_join, arrival);
        return;
    }
    processes[rank].after_wait = later(processes[rank].after_wait, arrival);
    stop_awaiting(rank);
}

/* Like the library, a read looks for a slot before it looks for a message. */
static void start_wait(int rank)
{
    process *p = &processes[rank];
    for (int i = 0; i < p->transfer_count; i++) {
        transfer *t = &p->transfers[i];
        if (!t->matched && t->action.verb == WEFT_READ_PARTS) {
            match_slot(rank, t);
        }
        if (!t->matched) {
            match_message(rank, t);
        }
    }
    p->waiting = true;
    wake_if_free(rank);
}

/* An algorithm cannot count on the wait before a write, so that frees no buffer. */
static void finish_wait(int rank)
{
    process *p = &processes[rank];
    p->waiting = false;
    take_news(rank);
    if (p->reading.list) {
        finish_read(rank);
    }
    forget_work(rank);
    if (!p->put_off) {
        p->transfer_count = p->overlapped;
        p->first_open = 0;
    }
    if (p->transfer_count == 0) {
        p->read = nowhere;
        p->written = nowhere;
    }
}

static void play_locally(int rank, const action *a)
{
    process *p = &processes[rank];
    check_buffers(rank, a);
    write_out(rank, a, a->left);
    p->copied += a->bytes;
    p->now.time += costs.part + (double)a->bytes / costs.copy_bandwidth;
    if (a->verb == WEFT_REDUCE) {
        p->now.time += (double)a->bytes / costs.combine_bandwidth;
    }
}

static void join(process *p)
{
    for (; p->overlapped > 0; p->overlapped--) {
        transfer *t = &p->transfers[p->overlapped - 1];
        t->action.overlapped = false;
        p->awaited += !t->matched;
    }
    p->after_wait = later(p->after_wait, p->after_join);
}

/* Returns whether the rank must now wait. */
static bool play(int rank, const action *a)
{
    process *p = &processes[rank];
    switch (a->verb) {
    case WEFT_WAIT:
        return p->transfer_count > p->overlapped || p->reading.list;
    case WEFT_JOIN:
        join(p);
        return false;
    case WEFT_WRITE_EACH:
    case WEFT_WRITE_ONCE:
        p->put_off = try_write(rank, a) ? NULL : a;
        return p->put_off != NULL;
    case WEFT_READ_PARTS:
        start_read(rank, a);
        return false;
    case WEFT_SEND:
        start_send(rank, a);
        break;
    case WEFT_RECV:
    case WEFT_COMBINE:
        start_transfer(rank, a);
        break;
    default:
        play_locally(rank, a);
        return false;
    }
    if (a->overlapped) {
        match_message(rank, &p->transfers[p->transfer_count - 1]);
    }
    return false;
}

/* Plays a rank from the end of one wait to the start of the next. */
static void advance(int rank)
{
    process *p = &processes[rank];
    finish_wait(rank);
    for (bool waits = false; !waits;) {
        const action *a = p->put_off ? p->put_off : next_action(&world.programs[rank]);
        p->done = !a;
        if (!a || world.outcome.fault != NO_FAULT) {
            return;
        }
        waits = play(rank, a);
    }
    start_wait(rank);
}

static void conclude(int ranks)
{
    outcome *o = &world.outcome;
    moment end = {0};
    for (int rank = 0; rank < ranks; rank++) {
        const process *p = &processes[rank];
        if (!p->done) {
            report(DEADLOCK, rank);
        } else if (lacks_news(rank)) {
            report(LEFT_EARLY, rank);
        }
        end = later(end, p->now);
        o->most_sent = weft_max(o->most_sent, p->sent);
        o->most_copied = weft_max(o->most_copied, p->copied);
        o->all_copied += p->copied;
        free(p->transfers);
        free(p->operands);
    }
    o->seconds = end.time;
    o->steps = end.steps;
    o->network_steps = end.network_steps;
}

void play_programs(void)
{
    const int ranks = world.trial->ranks;
    processes = allocate(ranks, sizeof *processes);
    ready = (agenda){.heap = allocate(ranks, sizeof *ready.heap)};
    start_news();
    start_caches();
    start_network();
    start_connections();
    start_slots();
    start_writers();
    for (int rank = 0; rank < ranks; rank++) {
        agenda_add(&ready, (appointment){0, rank});
    }

    while (ready.count > 0 && world.outcome.fault == NO_FAULT) {
        advance(agenda_take(&ready));
    }
    conclude(ranks);
    stop_writers();
    stop_slots();
    stop_connections();
    stop_network();
    stop_caches();
    stop_news();
    free(processes);
    free(ready.heap);
}
