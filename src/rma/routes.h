/* An endpoint's operations, and how one is started on each route. It is for origin.c, which keeps
 * their order and chooses their routes. */
#pragma once

#include "rma/access_set.h"
#include "rma/protocol.h"

enum {
    /* Within a host, or with device memory, a longer access gains by the copies that it spares. */
    LONGEST_ENCLOSED = 8 * 1024,
    MOST_ATOMICS = 256, /* of one operation */
};

typedef enum {
    NOT_STARTED,
    BY_COPY,
    BY_RDMA,
    BY_DEVICE,         /* a put or a get, which a device of this process does */
    BY_HOLD,           /* any access, which such a device does while the target holds back others */
    BY_ACTIVE_MESSAGE, /* which encloses the data */
    BY_TRANSFER,       /* which follows the active message of a long access (protocol.h) */
    BY_ATOMICS,        /* of the network */
    BY_FAST_LOCK,      /* a lock that tries that first, or the unlock of one that has had it */
} route;

/* The target of an access, as a device of this process reaches it. */
typedef struct {
    bool exists;
    weft_buffer target;
    weft_ipc_mapping *mapping; /* if it is another rank's device memory */
} reach;

struct operation;
typedef void operation_step(struct operation *op);

typedef struct operation {
    weft_task task;
    weft_link link;
    struct weft_endpoint *endpoint;
    weft_am_kind opcode;
    route route;            /* once it has started */
    uint32_t handle;        /* which its reply names, or 0 */
    weft_request *request;  /* whose other parts are its transfers and its reply */
    weft_request *reported; /* the program's request that it is a part of, or NULL */

    /* An access, or one piece of it. For any other opcode its buffers are empty. */
    weft_update update;
    weft_span span; /* of the whole access */
    size_t whole_bytes;
    __int128_t expected;

    operation_step *next; /* what it does once its present parts are done, or NULL */
    void *state;          /* of its steps, in its request's scratch */

    reach reached;
    bool holds; /* the target awaits its RELEASE */
} operation;

typedef struct weft_endpoint {
    weft_link link;
    weft_link active_link;
    bool is_active; /* it may have something for a flush to do, and is in the window's list */
    weft_window *window;
    weft_target *target;
    int error;
    size_t operations;   /* that are incomplete */
    weft_list queue;     /* of those that have not started */
    size_t started;      /* and are incomplete */
    operation *blocking; /* a lock, or one that `is_alone`: no other starts until it is complete */

    size_t enclosed_bytes; /* of the incomplete accesses whose messages enclose their data */
    size_t replies_due;
    unsigned accesses; /* counts towards the next progress */
    bool unflushed;    /* a write has been sent since the last message that gets a reply */
    bool refused;      /* the target has reported an error, and reports no other until it replies */
    bool congested;    /* the target has asked that every access await a reply */

    weft_access_set unordered;
    size_t unordered_operations;

    weft_rkey *rkey;         /* NULL unless RDMA reaches the target */
    bool rdma_unflushed;     /* a put has started since RDMA's last flush did */
    bool keeps_sent;         /* RDMA or a device may overtake messages */
    weft_access_set sent;    /* by messages or in holds, and perhaps not done */
    weft_rkey *atomics_rkey; /* NULL until it is needed */

    /* The fast lock */
    weft_rkey *lock_rkey; /* NULL until it is needed, and unless RDMA reaches it */
    bool announced;
    bool exclusive; /* the latest lock was */
    bool contended; /* it was not free then */
} weft_endpoint;

static inline weft_process process_of(const weft_endpoint *endpoint)
{
    return weft_group_member(endpoint->window->comm->group, endpoint->target->rank);
}

static inline bool writes(const operation *op)
{
    return op->update.data.bytes > 0;
}

static inline weft_footprint footprint_of(const operation *op)
{
    const intptr_t base = (intptr_t)op->update.target.base;
    return (weft_footprint){{base + op->span.low, base + op->span.high}, writes(op)};
}

/* The origin's side of a put or a get. */
static inline const weft_buffer *own_buffer(const operation *op)
{
    return writes(op) ? &op->update.data : &op->update.result;
}

static inline bool is_unordered(const operation *op)
{
    return op->route == BY_RDMA || op->route == BY_DEVICE || op->route == BY_TRANSFER;
}

/* Such an operation comes after all that the endpoint has done, and before all that it will do. */
static inline bool is_alone(route way)
{
    return way == BY_ATOMICS || way == BY_FAST_LOCK;
}

static inline bool needs_staging(const operation *op)
{
    return op->update.data.device && !op->reached.exists;
}

/* Replaces the data with a copy on the host, which is a part of the operation. */
int weft_route_stage_data(operation *op);

/* Starts the short copies to the host that a new access needs, so that those of several accesses
 * are made together. `update` is the program's. */
void weft_route_stage_early(operation *op, const weft_update *update);

/* Makes the fences of an access's unordered memory parts of the operation, which then follows no
 * later ones. A fence may be behind a long kernel, and a hold must not wait for that. */
void weft_route_await_fences(operation *op);

void weft_route_start(operation *op, route way);

/* The first steps of BY_FAST_LOCK and BY_ATOMICS, and the step that asks the target for its lock.
 */
operation_step weft_route_fast_lock;
operation_step weft_route_atomics;
operation_step weft_route_request_lock;

/* Whether the network's atomics must do an update, where its elements are aligned. */
bool weft_route_is_for_atomics(const weft_target *target, const weft_update *update);
bool weft_route_is_aligned(const weft_update *update);

/* NULL unless RDMA reaches that memory of the target's. Within a host, only atomics use it. */
weft_rkey *weft_route_unpack_rkey(const weft_endpoint *endpoint, weft_window_region region,
                                  bool for_atomics);

/* Gives an operation its `state`, which starts as zeros. */
void *weft_route_make_state(operation *op, size_t bytes);

/* Starts an access whose target a device reaches. */
void weft_route_start_on_device(operation *op);

/* Sends a message as a part of the operation. `message` may be NULL. */
void weft_route_send(operation *op, weft_am_kind kind, const weft_buffer *message,
                     bool wants_reply);

/* Gives the access a result that is on the host, and that need not outlast the call. */
int weft_route_store_result(operation *op, const weft_buffer *result);

/* A short write with nothing before it needs no operation. Returns whether one has left. */
bool weft_route_write_at_once(weft_endpoint *endpoint, const weft_update *update, weft_span span);
