/* Requests: the one type for every operation that finishes later.
 *
 * A request counts the parts that it still waits for: its own transfer, a copy that is under way,
 * or other requests, which are its children. It is complete when none is left. */
#pragma once

#include "base/origin.h"
#include "buffer/pipeline.h"
#include "buffer/scratch.h"
#include "engine/background.h"
#include "object/communicator.h"

typedef struct weft_request weft_request;

/* Work that goes on in stages. It is one part of its request until it says that it is done. */
typedef struct weft_task {
    /* Called by the progress loop whenever the task is the only part left. */
    void (*resume)(struct weft_task *task);
} weft_task;

typedef enum {
    WEFT_SENT_NOTHING,
    WEFT_SENT_SOME,
    WEFT_SENT_ALL, /* The request has left its queue, and may have been freed. */
} weft_sending;

/* Sends what there is room for of a request that is first in one of a peer's queues (am.h). */
typedef weft_sending weft_sender(weft_request *request, weft_process to);

typedef enum {
    WEFT_REQUEST_PARENT,
    WEFT_REQUEST_SEND,
    WEFT_REQUEST_RECEIVE,
    WEFT_REQUEST_FLUSH,
    WEFT_REQUEST_GENERALIZED,
    WEFT_REQUEST_FILE,

    /* The kinds below only describe a wait, to weft_wait_for. */
    WEFT_REQUEST_LOCK,    /* on `rank`'s part of a window */
    WEFT_REQUEST_START,   /* of MPI by `rank`, or with a negative one for the job to join */
    WEFT_REQUEST_OUTSIDE, /* for what does not come from the job's ranks as a packet */
} weft_request_kind;

struct weft_request {
    size_t pending;
    int error; /* the first of any part */
    weft_request_kind kind;
    bool matched; /* a receive that has met its message */
    bool cancelled;
    bool copying;         /* a send whose buffer a device has yet to fill */
    uint8_t state;        /* a weft_transfer_state (p2p/protocol.h) */
    bool detached;        /* nobody will ask about it, so it is freed when complete */
    weft_request *parent; /* which is told when it completes; it is detached too */
    weft_task *task;      /* unless it is running or about to */
    weft_comm *comm;
    weft_buffer buffer;
    weft_combiner combiner; /* used by a receive if it has a kernel */
    int rank;               /* the other side; once a receive has matched, not a wildcard */
    int tag;
    size_t length; /* bytes that will be moved */
    size_t moved;
    weft_scratch *scratch;   /* freed with the request */
    weft_pipeline *pipeline; /* while its device data goes through the host */
    size_t holds;      /* those of its parts that are a transport's, which is using its data */
    weft_process peer; /* of a send that needs its request, or of a rendezvous */

    weft_link link;      /* in a peer's queue, or the ready or free list */
    weft_sender *sender; /* while it is in a peer's queue */
    weft_header header;  /* of the next packet that it sends */
    weft_entry entry;    /* among the posted receives */
    uint64_t age;        /* of a posted receive; of a send, when it began to wait for a fence */
    union {
        struct weft_callbacks *callbacks; /* of a generalised request: src/api keeps them */
        const char *call;                 /* of a recorded collective: the function that made it */
        uint32_t session;                 /* of a flush: whose buffer it is, as a handle, or 0 */
    };
    weft_origin origin; /* of a receive of the program's, if weft_checking() */
};

/* Makes a request with one part. It keeps `comm` and the buffer's type alive. */
int weft_request_new(weft_request_kind kind, weft_comm *comm, const weft_buffer *buffer, int rank,
                     int tag, weft_request **made);
void weft_request_free(weft_request *request);

/* As weft_request_new, with no data, rank or tag. */
int weft_request_new_empty(weft_request_kind kind, weft_comm *comm, weft_request **made);

/* Stands in for the communicator of a request that has none. */
extern weft_comm weft_no_comm;

/* Makes room for `data` in packed form, in its kind of memory, that lasts as long as the request.
 */
int weft_request_room(weft_request *request, const weft_buffer *data, weft_buffer *room);

/* Makes a packed copy of `data` that lasts as long as the request. */
int weft_request_keep(weft_request *request, const weft_buffer *data, weft_buffer *copy);

/* Frees a request now if it is complete, and otherwise when it is. */
void weft_request_detach(weft_request *request);

/* A communicator of a session, or with 0 of the world, that has detached requests under way. The
 * program may have freed it. NULL if there is none. */
weft_comm *weft_find_undrained(uint32_t session);

/* Makes a request a part of `parent`. Neither may be complete. */
static inline void weft_request_adopt(weft_request *parent, weft_request *child)
{
    assert(parent->pending > 0 || weft_worker.failed);
    child->parent = parent;
    parent->pending++;
}

/* Ends one part. A detached request may be gone afterwards. */
void weft_request_part_done(weft_request *request);

/* Keeps an error, unless it is MPI_SUCCESS or the request has one already. */
static inline void weft_request_set_error(weft_request *request, int error)
{
    request->error = request->error ? request->error : error;
}

/* Ends one part, with its error. It is a weft_done. */
void weft_request_end_part(void *request, int error);

/* Starts a copy to or from a device, as a part of `parent`. */
static inline void weft_copy_as_part(weft_request *parent, const weft_buffer *to,
                                     const weft_buffer *from)
{
    parent->pending++;
    weft_pipeline_copy(to, from, weft_request_end_part, parent);
}

static inline void weft_request_close_pipeline(weft_request *request)
{
    weft_pipeline *pipeline = request->pipeline;
    request->pipeline = NULL;
    if (pipeline) {
        weft_pipeline_close(pipeline);
    }
}

/* Has `task` resumed once the request's other parts, of which there must be some, are done. */
static inline void weft_request_suspend(weft_request *request, weft_task *task)
{
    request->task = task;
}

/* Has `task`, which is the request's only part, resumed at the next turn of progress. */
void weft_request_schedule(weft_request *request, weft_task *task);

/* Suspends the task if the request has other parts, and otherwise schedules it. */
static inline void weft_request_resume_later(weft_request *request, weft_task *task)
{
    (request->pending > 1 ? weft_request_suspend : weft_request_schedule)(request, task);
}

/* As weft_request_schedule, but not on the background thread. It is for a task that is to run a
 * callback. */
void weft_request_postpone(weft_request *request, weft_task *task);

/* Resumes the tasks that can go on. Returns whether there were any. */
bool weft_requests_resume(void);

void weft_requests_start(void);
void weft_requests_stop(void);

/* Fails a request once the worker has failed, leaving it `parts`. */
static inline void weft_request_give_up(weft_request *request, size_t parts, int error)
{
    request->pending = parts;
    request->error = error;
}

static inline bool weft_request_complete(const weft_request *request)
{
    return request->pending == 0;
}

static inline weft_request *weft_request_at(weft_link *link)
{
    return link ? weft_container_of(link, weft_request, link) : NULL;
}
