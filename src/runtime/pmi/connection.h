/* The connection to a PMI-1 server, which any thread may use.
 *
 * The server takes one request at a time, and answers a barrier only when every rank has entered
 * it. So puts and barriers are queued, and a thread reads the replies and sends what comes next.
 * Barriers are numbered from 1. */
#pragma once

#include "runtime/pmi/message.h"

int weft_pmi_open(int *rank, int *size);
bool weft_pmi_is_open(void);
int weft_pmi_socket(void);

/* Says goodbye, unless a barrier is unfinished. The connection cannot be opened again. */
void weft_pmi_close(void);

/* Sends a request ahead of the queue, and waits for its reply, which has cmd=`command` and may be a
 * refusal. */
int weft_pmi_ask(const char *request, const char *command, weft_pmi_message *reply);

/* If the server refuses a put, the next barrier fails. */
int weft_pmi_queue_put(const char *request);
int weft_pmi_queue_barrier(int *barrier);

/* Waits until the server has what is queued, as far as the first barrier that is not over. */
void weft_pmi_flush(void);

/* A barrier is also over once the connection has failed. */
bool weft_pmi_barrier_is_over(int barrier);

/* Each returns at once if the barrier is over, and otherwise blocks this thread. */
bool weft_pmi_barrier_ends_in_a_second(int barrier);
int weft_pmi_await_barrier(int barrier);

/* What to call whenever a barrier is over, or NULL. The earlier one is not called after this. */
void weft_pmi_set_wake(void (*wake)(void));

/* Asks the server to end the job. It takes no lock. */
void weft_pmi_abort(int status);
