/* The communicator object. src/comm fills new ones in, since that takes collectives.
 *
 * Each member chooses the context id under which it receives, so making a communicator needs no
 * agreement. It chooses by hashing a seed until it finds an id that it is not using. Members that
 * have the same seed therefore nearly always choose the same id, and need no list of each other's.
 */
#pragma once

#include "base/list.h"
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
    uint32_t context;        /* this member's, which is not 0 */
    uint32_t peers_context;  /* every peer's, unless there are `contexts` */
    uint32_t *contexts;      /* by rank */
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

    uint32_t children; /* how many communicators all of its members have made from it */
    weft_shared_array *shared_contexts;
    weft_entry by_context;
    weft_link link;
} weft_comm;

/* Every communicator, even one that is private, or freed and still in use. */
typedef struct {
    weft_list all; /* the oldest first */
    weft_table by_context;
} weft_comm_registry;

extern weft_comm_registry weft_comms;

/* Stopping forgets those that the program has not freed. */
void weft_comms_start(void);
void weft_comms_stop(void);

/* A seed is where a communicator comes from, and a number that tells it from others that do. The
 * origin is usually a context of its parent. */
enum {
    WEFT_SEED_SESSION,
    WEFT_SEED_CHANNEL,
};

static inline uint64_t weft_seed(uint32_t origin, uint32_t number)
{
    return (uint64_t)origin << 32 | number;
}

/* Makes a communicator with one reference, no members yet, and a context that can receive. Its
 * peers are taken to have the same. No seed should be used twice, or a message that was never
 * received could match in the later communicator. */
int weft_comm_new(uint64_t seed, weft_comm **made);
void weft_comm_destroy(weft_comm *comm);

/* The communicator that receives under a context, or NULL. */
static inline weft_comm *weft_comm_of_context(uint32_t context)
{
    weft_entry *entry = *weft_table_find(&weft_comms.by_context, (weft_envelope){context, 0, 0});
    return entry ? weft_container_of(entry, weft_comm, by_context) : NULL;
}

/* The communicator at a link of `weft_comms.all`. */
static inline weft_comm *weft_comm_at(weft_link *link)
{
    return weft_container_of(link, weft_comm, link);
}

/* Parts a private communicator from an owner that is about to be freed. The communicator takes over
 * what the owner's object holds, since requests that outlive the owner still need its handler. */
void weft_comm_outlive_owner(weft_comm *comm);

/* Whether all its members are of this job. */
bool weft_is_within_job(const weft_comm *comm);

/* Whether any communicator, even a freed one that is still in use, has a member of that job. The
 * caller keeps the context of the one that was `last_found`, which is tried first. */
bool weft_comms_include(int job, uint32_t *last_found);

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
    return comm->contexts ? comm->contexts[rank] : comm->peers_context;
}
