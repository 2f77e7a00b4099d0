/* A stream socket between the leaders of two groups that have no communicator in common.
 * Waiting on it makes progress, and lets other threads in. */
#pragma once

#include "base/base.h"

typedef struct {
    int descriptor;
    int error_class;  /* of what goes wrong on it */
    int64_t deadline; /* by weft_now; 0 is none */

    /* If set, is asked now and then whether to stop waiting, and returns the error for that. */
    int (*interruption)(const void *context);
    const void *context;
} weft_socket;

/* Waits for one of poll's `events`, or for a fault that the next call on the socket will tell. */
int weft_socket_wait(const weft_socket *connection, short events);

/* Writes and reads at once. It reads no more than it is asked to, and changes no mode. */
int weft_socket_swap(const weft_socket *connection, const void *out, size_t out_bytes, void *in,
                     size_t in_bytes);
