/* Streams. Work is only queued, and runs when a call is made that CUDA says must wait for it. */
#pragma once

#include "contexts.h"

/* The start of a structure from malloc, which is freed once it has run. */
typedef struct work {
    void (*run)(struct work *self, CUcontext context); /* may be NULL */
    bool from_blocking_call;
    size_t number; /* in the order of queueing, over all streams */
    struct work *next;
} work;

/* Gives the stream that a handle means in the current context: the default ones have handles that
 * are not addresses. */
CUresult find_stream(CUstream handle, CUstream *stream);

void queue_work(CUstream stream, work *added);

/* Each runs the work so far, and what it must follow. The first gives the context's fault. */
CUresult finish_stream(CUstream stream);
void finish_context(CUcontext context);

/* Runs the work of every blocking call that has returned early, if `matters` says so of it. */
void finish_blocking_calls(bool (*matters)(const work *queued, const void *subject),
                           const void *subject);

/* stand_in_set_busy, with the lock held. */
void set_busy(bool busy);

/* Forgets the context's streams, and the work that they have not run. */
void drop_streams(CUcontext context);
