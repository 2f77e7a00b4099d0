/* What the files that play the ranks' actions share.
 *
 * A rank is played from the end of one wait to the start of the next, and only then are its
 * transfers matched. So every other rank that has an unmatched transfer is waiting. Overlapped
 * transfers are the exception, and are matched as they start. */
#pragma once

#include "coll/simulator/caches.h"

typedef struct {
    double time;
    int steps;
    int network_steps;
} moment;

/* A send, a receive, or one part of a read, which a slot or a message may serve. */
typedef struct {
    action action;
    moment started; /* For a send on a host, this is when its first piece can be read. */
    bool matched;
    bool in_slot;
} transfer;

typedef struct {
    uintptr_t start;
    uintptr_t end;
} range;

typedef struct {
    moment now;
    moment after_wait;
    moment after_join;
    transfer *transfers; /* since the last wait that the algorithm asked for */
    int transfer_count;
    int overlapped; /* So many of the first have yet to be joined. */
    int capacity;
    int first_open; /* All before it are matched. */
    range read;     /* covers all that those read */
    range written;
    int awaited; /* unmatched transfers, and a slot that is in the way */
    bool waiting;
    bool done;
    const action *put_off; /* a write that the rank waits to make */
    action reading;        /* the read that is under way, if it has a list */
    char *operands;        /* for each of its parts, if it reduces */
    size_t sent;
    size_t copied;
} process;

extern process *processes;

static inline moment later(moment a, moment b)
{
    return (moment){later_time(a.time, b.time), (int)weft_max(a.steps, b.steps),
                    (int)weft_max(a.network_steps, b.network_steps)};
}

/* player.c */

/* Reports an action that touches the buffer of one of the rank's transfers. */
void check_buffers(int rank, const action *a);
transfer *start_transfer(int rank, const action *a);
void complete(int rank, transfer *t, moment arrival);

/* For something that a rank has counted in `awaited`. */
void stop_awaiting(int rank);

/* Fills an action's `out`. A receive or a copy takes the data at `sent`. */
void write_out(int rank, const action *a, uintptr_t sent);

/* The first of a rank's unmatched transfers with `peer` that sends, or that does not. */
transfer *first_unmatched(int rank, int peer, bool sends);

/* news.c. In a barrier, a rank must hear from all others at some remove. News goes only the way
 * that data does, since a real send may complete before it is received. */
void start_news(void);
void stop_news(void);
const uint64_t *news_of(int rank);
uint64_t *copy_news_of(int rank);             /* for free() */
void pass_news(const uint64_t *news, int to); /* which has it after its wait */
void take_news(int rank);
bool lacks_news(int rank);

/* network.c */
void start_network(void);
void stop_network(void);
void start_send(int rank, const action *a);
void match_message(int rank, transfer *ours);

/* connections.c */
void start_connections(void);
void stop_connections(void);
void connect_ranks(int a, int b);

/* slot_write.c */
void start_slots(void);
void stop_slots(void);
bool try_write(int rank, const action *a); /* If not, the rank must wait and try again. */

/* slot_read.c */
void start_read(int rank, const action *a);
void match_slot(int rank, transfer *ours);
void finish_read(int rank);

/* writers.c */
void start_writers(void);
void stop_writers(void);
void record_write(int writer, int index);
