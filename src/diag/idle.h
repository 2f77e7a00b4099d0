/* Keeps this rank's wait state (diag/wait_state.h) true. It is a courtesy, so nothing here fails.
 * Every function is called with the lock. */
#pragma once

#include "diag/wait_state.h"
#include "engine/wait.h"

#include <sys/types.h>

/* A wait in which nothing has moved for a while. */
typedef struct weft_idler {
    weft_link link;
    const weft_request *awaited;
    const char *call;
    weft_call_site site;
    pid_t thread;
} weft_idler;

/* Open before the transports start, and close before they stop. */
void weft_idle_open(void);
void weft_idle_close(void);

/* The wait state, as of the last look. */
const weft_wait_state *weft_idle_wait_state(void);
