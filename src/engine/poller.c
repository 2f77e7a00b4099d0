#include "engine/poller.h"

enum {
    FEW = 8
};

void weft_poller_start(weft_poller *poller, weft_request *request, bool (*poll)(weft_poller *))
{
    weft_background_disarm();
    poller->request = request;
    poller->poll = poll;
    request->pending++;
    weft_list_append(&weft_worker.pollers, &poller->link);
}

void weft_poller_stop(weft_poller *poller)
{
    if (weft_worker.next_poller == &poller->link) {
        weft_worker.next_poller = poller->link.next;
    }
    weft_list_remove(&weft_worker.pollers, &poller->link);
    weft_request_part_done(poller->request);
}

/* Asks up to `most` from `*link` on, and leaves that at the next. */
static bool run_from(weft_link **link, size_t most)
{
    bool moved = false;
    for (; *link && most > 0; most--) {
        weft_poller *poller = weft_poller_at(*link);
        *link = poller->link.next;
        moved |= poller->poll(poller);
    }
    return moved;
}

bool weft_pollers_run(bool all)
{
    weft_link *rest = weft_worker.pollers.first;
    bool moved = run_from(&rest, all ? SIZE_MAX : FEW);
    if (rest) {
        weft_link *newest = weft_worker.pollers.last;
        for (int count = 1; count < FEW && newest != rest; count++) {
            newest = newest->previous;
        }
        weft_worker.next_poller = weft_worker.next_poller ? weft_worker.next_poller : rest;
        moved |= run_from(&newest, FEW);
        moved |= run_from(&weft_worker.next_poller, FEW);
    }
    weft_worker.activity += moved;
    return moved;
}
