/* Keeps this rank's notice (core/notice.h) true. It is a courtesy, so nothing here fails. Every
 * function is called with the lock. */
#pragma once

#include "core/notice.h"
#include "p2p/request.h"

#include <sys/types.h>

/* A wait in which nothing has moved for a while. */
typedef struct weft_idler {
    weft_link link;
    const weft_request *awaited;
    const char *call;
    weft_site site;
    pid_t thread;
} weft_idler;

/* Before the transports start, when they have, and before they stop. */
void weft_idle_open(void);
void weft_idle_ready(void);
void weft_idle_close(void);

/* The waiting thread itself calls these two. The first may return NULL. */
weft_idler *weft_idle_begin(const weft_request *awaited);
WEFT_COLD void weft_idle_end(weft_idler *idler);

/* The watcher (waiters.h) calls this each time before it sleeps, once it is idle. Between two calls
 * it has looked everywhere for work, and has asked whether each wait is over. */
void weft_idle_look(void);

/* The notice, as of the last look. */
const weft_notice *weft_idle_notice(void);
