/* Plays reads of slots, by the rules of src/coll/slot_read.c. */
#include "coll/simulator/slot.h"

#include <stdlib.h>
#include <string.h>

enum {
    BESIDE_FLAG = 32, /* Up to so many bytes share the flag's line. */
    PREFETCHED = 512, /* A longer operand is not fetched until all have come. */
};

/* Operands are gathered side by side, whether they come in slots or in messages. */
void start_read(int rank, const action *a)
{
    process *p = &processes[rank];
    const part_list *list = a->list;
    p->reading = *a;
    if (list->reduces && !world.trial->without_data) {
        p->operands = resize(p->operands, list->count, a->bytes);
    }
    for (int i = 0; i < list->count; i++) {
        const part *each = &list->parts[i];
        const uintptr_t operand = p->operands ? (uintptr_t)(p->operands + i * a->bytes) : 0;
        if (each->peer == rank) {
            p->now.time += costs.part;
            continue;
        }
        start_transfer(rank, &(action){.verb = WEFT_READ_PARTS,
                                       .peer = each->peer,
                                       .bytes = each->bytes,
                                       .out = list->reduces ? operand : each->address});
    }
}

/* The number of the reader's part, or -1 if the slot does not have it where it is sought. */
static int find_part(const slot *s, int reader, int place)
{
    const part_list *list = s->list;
    int index = s->once ? 0 : place % list->count;
    while (s->once && index + 1 < list->count && list->parts[index].peer != reader) {
        index++;
    }
    return index >= 0 && list->parts[index].peer == reader ? index : -1;
}

/* Finding a part among unequal ones takes a line of their table too. */
static double fetch_part(slot *s, int index, int reader, double start)
{
    const size_t bytes = s->list->parts[index].bytes + (s->layout.table ? WEFT_CACHE_LINE : 0);
    lines *data = &s->parts[s->parts[index].first_in_line].lines;
    return s->layout.bytes <= BESIDE_FLAG ? start : fetch(data, reader, bytes, start);
}

static void release(slot *s, moment when)
{
    s->released = later(s->released, when);
    if (--s->unread > 0) {
        return;
    }
    empty_slot(s);
    if (s->in_the_way) {
        stop_awaiting(s->flag.writer);
    }
}

static fault misreading(const slot *s, int index, const part_list *read, size_t bytes)
{
    if (s->list->phase.total != read->phase.total) {
        return TOTALS_DIFFER;
    }
    if (index < 0 || !s->parts || s->parts[index].taken) {
        return WRONG_PART;
    }
    return s->list->parts[index].bytes != bytes ? LENGTHS_DIFFER : NO_FAULT;
}

/* A read that reduces holds its slots until it has combined them. */
void match_slot(int rank, transfer *ours)
{
    process *p = &processes[rank];
    const part_list *read = p->reading.list;
    slot *s = find_slot(ours->action.peer, &read->phase);
    if (!s) {
        return;
    }
    const int index = find_part(s, rank, read->place);
    const fault found = misreading(s, index, read, ours->action.bytes);
    if (found != NO_FAULT) {
        report(found, rank);
        return;
    }
    s->parts[index].taken = true;
    ours->in_slot = true;
    write_out(rank, &ours->action, (uintptr_t)s->data + s->parts[index].offset);
    pass_news(s->news, rank);

    moment arrival = later(s->published, p->now);
    arrival.steps++;
    arrival.time = fetch(&s->flag, rank, WEFT_CACHE_LINE, arrival.time);
    if (!read->reduces || ours->action.bytes <= PREFETCHED) {
        arrival.time = fetch_part(s, index, rank, arrival.time);
    }
    arrival.time = work(rank, costs.part, arrival.time);
    if (!read->reduces) {
        p->copied += ours->action.bytes;
        release(s, arrival);
    }
    complete(rank, ours, arrival);
}

static void combine_operands(int rank)
{
    const process *p = &processes[rank];
    const part_list *list = p->reading.list;
    const size_t bytes = p->reading.bytes;
    for (int i = 0; i < list->count; i++) {
        if (list->parts[i].peer == rank) {
            memcpy(p->operands + i * bytes, (void *)list->parts[i].address, bytes);
        }
    }
    for (int width = 1; width < list->count; width *= 2) {
        for (int i = 0; i + width < list->count; i += 2 * width) {
            char *left = p->operands + i * bytes;
            world.reduction.kernel(left, left, left + width * bytes, bytes / ELEMENT);
        }
    }
    memcpy((void *)p->reading.out, p->operands, bytes);
}

/* An operand that came as a message has been copied already, and is now read again. */
static void time_combining(int rank)
{
    process *p = &processes[rank];
    const part_list *list = p->reading.list;
    const size_t bytes = p->reading.bytes;
    const double start = p->now.time;
    for (const transfer *t = p->transfers; t < p->transfers + p->transfer_count; t++) {
        double end = start;
        if (t->in_slot && bytes > PREFETCHED) {
            slot *s = find_slot(t->action.peer, &list->phase);
            end = fetch_part(s, find_part(s, rank, list->place), rank, start);
        } else if (!t->in_slot && t->action.verb == WEFT_READ_PARTS) {
            end = work(rank, (double)bytes / costs.copy_bandwidth, start);
        }
        p->now.time = later_time(p->now.time, end);
    }
    p->copied += (list->count - 1) * bytes;
    p->now.time += (double)((list->count - 1) * bytes) / costs.combine_bandwidth;
}

void finish_read(int rank)
{
    process *p = &processes[rank];
    const part_list *list = p->reading.list;
    if (list->reduces) {
        if (!world.trial->without_data && p->reading.bytes > 0) {
            combine_operands(rank);
        }
        time_combining(rank);
        for (const transfer *t = p->transfers; t < p->transfers + p->transfer_count; t++) {
            if (t->in_slot) {
                release(find_slot(t->action.peer, &list->phase), p->now);
            }
        }
    }
    p->now.time += costs.verb;
    drop_list(list);
    p->reading.list = NULL;
}
