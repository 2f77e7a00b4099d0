/* The communicator object. src/comm fills new ones in, since that takes collectives.
 *
 * Each member chooses the context id under which it receives, so making a communicator needs no
 * agreement: the members only tell each other their choices. */
#pragma once

#include "base/table.h"
#include "object/group.h"
#include "object/object.h"
#include "object/topology.h"

typedef struct weft_comm {
    weft_object object;
    size_t references;
    int rank;
    int size;
    weft_group *group;
    weft_group *peers;       /* whom a message's rank names: `group`, or the remote group */
    struct weft_comm *local; /* of an intercommunicator alone: one over `group`, to work in */
    uint32_t context;        /* this member's: a handle of WEFT_KIND_CONTEXT */
    uint32_t *contexts;      /* every peer's, or NULL if all are the same as this member's */
    uint64_t nonce;          /* tells its slots in shared memory from others'; 0 if it uses none */
    uint64_t collectives;    /* how many blocking ones have been begun */
    uint64_t recordings;     /* how many nonblocking and persistent ones have been made */
    weft_list unexpected;    /* messages that wait for a receive, oldest first */
    weft_link *unsearched;   /* the first of those that no wildcard has passed over, or NULL */
    size_t detached;         /* requests that the program has freed, and that are still under way */
    weft_entry undrained;    /* in the worker's table, while there are any */
    struct weft_send_buffer *send_buffer; /* what is attached to it for buffered sends, or NULL */

    weft_topology *topology;         /* or NULL */
    const weft_neighbors *neighbors; /* the topology's */

    /* The window or file whose private communicator this is, or NULL. */
    weft_object *owner;
} weft_comm;

/* Makes a communicator with one reference, no members yet, and a context that can receive. */
int weft_comm_new(weft_comm **made);
void weft_comm_destroy(weft_comm *comm);

/* Parts a private communicator from an owner that is about to be freed. The communicator takes over
 * what the owner's object holds, since requests that outlive the owner still need its handler. */
void weft_comm_outlive_owner(weft_comm *comm);

/* Whether any communicator, even a freed one that is still in use, has a member of that job. */
bool weft_comms_include(int job);

/* The object that the program knows a communicator by: its owner, or else itself. */
static inline const weft_object *weft_comm_known_as(const weft_comm *comm)
{
    return comm->owner ? comm->owner : &comm->object;
}

/* What messages call it. */
static inline const char *weft_comm_name(const weft_comm *comm)
{
    return weft_object_name(weft_comm_known_as(comm));
}

static inline void weft_comm_retain(weft_comm *comm)
{
    comm->references++;
}

static inline void weft_comm_release(weft_comm *comm)
{
    if (--comm->references == 0) {
        weft_comm_destroy(comm);
    }
}

static inline uint32_t weft_comm_context_at(const weft_comm *comm, int rank)
{
    return comm->contexts ? comm->contexts[rank] : comm->context;
}
