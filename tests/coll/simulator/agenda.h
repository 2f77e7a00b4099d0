/* The ranks that can go on, earliest first, as a binary heap. */
#pragma once

typedef struct {
    double time;
    int rank;
} appointment;

typedef struct {
    appointment *heap; /* with room for every rank */
    int count;
} agenda;

static inline void agenda_add(agenda *a, appointment added)
{
    int at = a->count++;
    for (; at > 0 && a->heap[(at - 1) / 2].time > added.time; at = (at - 1) / 2) {
        a->heap[at] = a->heap[(at - 1) / 2];
    }
    a->heap[at] = added;
}

static inline int agenda_take(agenda *a)
{
    const int rank = a->heap[0].rank;
    const appointment last = a->heap[--a->count];
    int at = 0;
    for (int child = 1; child < a->count; child = 2 * at + 1) {
        child += child + 1 < a->count && a->heap[child + 1].time < a->heap[child].time;
        if (a->heap[child].time >= last.time) {
            break;
        }
        a->heap[at] = a->heap[child];
        at = child;
    }
    a->heap[at] = last;
    return rank;
}
