/* A rank's wait state: what it waits for, where other processes can read it.
 *
 * It is an anonymous file, which a rank holds open while MPI runs and which readers find under
 * /proc/PID/fd. So reading it needs no launcher, and nothing of the rank. diag/idle.h writes it. */
#pragma once

#include "base/hash.h"
#include "diag/call_site.h"

#include <stdio.h>
#include <sys/types.h>

#define WEFT_NOT_WAITING "does not wait in MPI: it computes, sleeps, polls or moves data"

#define WEFT_UNBUFFERED_ADVICE                                                                 \
    "--check buffers no send and makes every collective wait for all its ranks, so a program " \
    "that needs buffering stops here, though it may pass without --check. Post the receive "   \
    "first, or use MPI_Isend or MPI_Sendrecv."

/* So that many ranks can share a line, each description is worded in several ways. */
typedef enum {
    WEFT_EXACT,    /* "waits to receive from rank 8, with tag 7, on MPI_COMM_WORLD" */
    WEFT_RELATIVE, /* "waits to receive from its own rank + 1, with tag 7, on MPI_COMM_WORLD" */
    WEFT_VAGUE,    /* "waits to receive, with various ranks, tags or communicators" */
    WEFT_WORDINGS,
} weft_wording;

typedef enum {
    WEFT_STATE, /* what a thread waits for */
    WEFT_NEAR_MISS,
    WEFT_ASIDE,
    WEFT_TOPICS,
} weft_topic;

typedef struct {
    weft_topic topic;
    char call[48];          /* or empty */
    weft_location location; /* or with an empty file */
    weft_phrase wordings[WEFT_WORDINGS];
} weft_description;

enum {
    WEFT_MOST_DESCRIPTIONS = 12
};

typedef struct {
    uint64_t checksum;
    uint64_t job; /* weft_hash_text of its name in PMIx */
    int rank;
    int size;

    /* A rank is *stuck* while nothing but another rank of its job can make it act. For as long as
     * `idle_period` stays the same it has been so, and has sent nothing. Meanwhile `looks` counts
     * the times that it has taken all that had come for it, and found nothing. */
    bool stuck;
    uint64_t idle_period;
    uint64_t looks;
    uint32_t in_transit; /* summed over the job, what the network still has to finish */

    bool sending;    /* it waits in a send that other libraries might buffer */
    bool unbuffered; /* it runs with --check */
    int count;       /* 0 unless it is idle in a wait */
    weft_description descriptions[WEFT_MOST_DESCRIPTIONS];
} weft_wait_state;

/* Returns the file, or -1. */
int weft_wait_state_create(void);
void weft_wait_state_write(int file, weft_wait_state *wait_state);

/* The descriptor under which a process holds a wait state, or -1. */
int weft_wait_state_find(pid_t process);

/* Fails if that descriptor is no longer a wait state. */
bool weft_wait_state_read(pid_t process, int descriptor, weft_wait_state *wait_state);

/* The signal that WEFT_WHERE_SIGNAL names, or 0. */
int weft_where_signal(void);

/* Prints a line, "MPI_Recv at solver.c:42 waits to ...", as plain text. */
void weft_description_print(FILE *out, const weft_description *description, weft_wording wording);
