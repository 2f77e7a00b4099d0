/* Pollers: waits for a flag in shared memory, which no packet announces. The progress loop asks
 * them in turn. Whoever raises the flag must wake this rank (transport/shm/slots.h). */
#pragma once

#include "engine/request.h"

typedef struct weft_poller {
    weft_link link;
    weft_request *request; /* of which it is a part */

    /* Does what can be done, and returns whether that was anything. It may stop its own poller. */
    bool (*poll)(struct weft_poller *poller);
} weft_poller;

#define weft_poller_at(place) weft_container_of(place, weft_poller, link)

void weft_poller_start(weft_poller *poller, weft_request *request, bool (*poll)(weft_poller *));

/* Ends its part of the request. */
void weft_poller_stop(weft_poller *poller);

/* Asks all, or else a few of the oldest, of the newest and of the others, so that a turn of
 * progress does not grow with their number. Returns whether any moved. */
WEFT_NOINLINE bool weft_pollers_run(bool all);
