/* Plans: the few verbs that every collective algorithm is written in.
 *
 * A blocking call runs the verbs at once. A nonblocking or persistent call records them, and the
 * progress loop plays them back. An algorithm cannot tell which, so it must not look at the data.
 *
 * The plan carries the first error, and goes on after it so that no other rank is left waiting.
 * From then on it copies nothing and its messages are empty, which fails those who expect data. */
#pragma once

#include "buffer/scratch.h"
#include "coll/hierarchy.h"
#include "coll/hosts.h"
#include "engine/persistent.h"
#include "engine/poller.h"

typedef enum {
    WEFT_SEND,    /* `left` to `peer` */
    WEFT_RECV,    /* `out` from `peer` */
    WEFT_COMBINE, /* `out` from `peer`, whose data goes on `side` of the operand `left` */
    WEFT_COPY,    /* out = left */
    WEFT_REDUCE,  /* out = left op right */
    WEFT_CALL,    /* `action`, with `argument` and `peer` */
    WEFT_STARTER, /* `starter`, with the whole step */
    WEFT_JOIN,    /* The next wait is for the overlapped transfers too. */
    WEFT_BRANCH,  /* on to step `skip_to`, unless the int32_t at `argument` is `peer` */
    WEFT_WAIT,

    /* The verbs of slots.h, with `slots`. A read that reduces has an `out`. */
    WEFT_WRITE_EACH,
    WEFT_WRITE_ONCE,
    WEFT_READ_PARTS,
} weft_verb;

/* The teams that may work in slots: all of the communicator's ranks on this host, or one unit. */
typedef enum {
    WEFT_SCOPE_HOST,
    WEFT_SCOPE_UNIT,
    WEFT_SCOPES,
} weft_scope;

/* Which of a plan's slots are meant (slots.h). */
typedef struct {
    uint64_t stage;
    size_t total;
    uint32_t number;
    uint32_t longest_part;
} weft_phase;

typedef struct {
    weft_buffer buffer;
    const char *operand; /* where it lies, once a read that reduces has found it */
    int peer;
    int16_t local_rank; /* of the peer, or -1 for this rank */
    enum __attribute__((packed)) {
        WEFT_PART_MISSING,
        WEFT_PART_HELD, /* Its slot has yet to be released. */
        WEFT_PART_TAKEN,
    } state;
} weft_part;

typedef struct {
    weft_phase phase;
    size_t first; /* of the plan's parts */
    int count;
    int place;
    bool reduces;
} weft_slot_step;

typedef void weft_action(void *argument, int peer);

/* May start work that the plan's next wait is for. It is called even if the plan has failed. */
struct weft_plan;
struct weft_step;
typedef void weft_starter(struct weft_plan *plan, const struct weft_step *step);

typedef struct weft_step {
    weft_verb verb;
    int peer;
    weft_side side;
    bool overlapped;
    weft_buffer out;
    weft_buffer left;
    weft_buffer right;
    union {
        struct {
            weft_action *action;
            void *argument;
            size_t skip_to;
            weft_starter *starter;
        };
        weft_slot_step slots;
    };
} weft_step;

/* Is given the plan's error once its last step is done, and returns the request's. */
typedef int weft_epilogue(void *argument, int error);

/* On an intercommunicator, `rank`, `size` and `map` are those of this rank's own group. */
typedef struct weft_plan {
    int rank;
    int size;
    const weft_host_map *map; /* NULL if its ranks share a host, and while it is narrowed */
    weft_reduction reduction;
    weft_request *request; /* the parent of its transfers, which holds its tag and its error */

    bool crowded;       /* this host has too few cores for its ranks */
    bool has_slots;     /* its communicator may use them */
    bool gpus;          /* one of its hosts has them */
    bool minds_devices; /* that, or this rank uses one, until api/device_collectives.h has seen to
                           it */
    bool inter;
    bool plain; /* the short path: it is not recording or `inter`, has not been narrowed, and has no
                   error */
    bool recording;
    bool narrowed;
    bool overlapping; /* The transfers that it starts now are overlapped. */
    bool broken;      /* memory ran out, so the verbs do nothing */
    bool devices;     /* some rank has long data on one (kinds.h) */
    bool has_quit;    /* the ranks differ in length, so it writes and reads no more slots */
    bool has_cells;   /* they have come with no error (cells.h) */
    bool reading;     /* the read that is to be played next has been started */
    int remote_size;  /* if it is on an intercommunicator */

    weft_request *overlapped; /* the parent of such transfers, if there are any */
    weft_scratch *scratch;
    weft_scratch *arrivals;     /* for the parts of a read that cannot stay where they arrive */
    struct weft_kinds *kinds;   /* while it runs for a kind of memory that it has asked about */
    struct weft_mapped *mapped; /* while that is the ranks' mappings */

    /* Slots */
    uint64_t stages[WEFT_SCOPES];
    weft_part *parts;
    size_t parts_used; /* by its steps */
    size_t parts_listed;
    size_t parts_capacity;
    uint64_t key; /* the same on every rank, and in no other call */
    weft_phase phase;
    int first_slot;

    /* The read that is under way, or the write that waits for room */
    int missing; /* parts */
    weft_poller poller;
    weft_slot_step polled;
    size_t room_wanted;
    int64_t patient_until;

    weft_buffer spare;    /* where operands arrive that cannot be combined on arrival */
    weft_buffer expected; /* of a short receive that is put off until the wait, if it has a type */
    int expected_from;

    int whole_rank; /* while it is narrowed */
    const weft_host_map *whole_map;
    weft_team team;

    weft_step *steps;
    size_t recorded;
    size_t capacity;
    size_t played;
    size_t bytes; /* that its steps move */
    weft_task task;
    weft_epilogue *epilogue;
    void *argument;
    enum {
        WEFT_DEVICE_IDLE,
        WEFT_DEVICE_STARTING,
        WEFT_DEVICE_AWAITED, /* The end of the step resumes the task. */
    } device_step;
} weft_plan;

/* A blocking call: begin, run an algorithm, finish. Finishing gives the first error. */
int weft_plan_begin(weft_plan *plan, weft_comm *comm);
int weft_plan_finish(weft_plan *plan);

/* A nonblocking call: record, run an algorithm, launch. The plan frees itself when it is done. */
int weft_plan_record(weft_comm *comm, weft_plan **made);
weft_request *weft_plan_launch(weft_plan *plan);

/* Launches a plan as a part of longer work, which has chosen where it runs. It begins at once. */
void weft_plan_launch_for(weft_request *parent, weft_plan *plan);

static inline void weft_plan_then(weft_plan *recorded, weft_epilogue *epilogue, void *argument)
{
    recorded->epilogue = epilogue;
    recorded->argument = argument;
}

/* A persistent call: record, run an algorithm, keep. Each start then plays the same steps. If
 * keeping fails, the plan is gone. */
int weft_plan_keep(weft_plan *plan, weft_persistent **made);

/* Makes a plan that has a map speak of a team: `rank`, `size` and every peer are the team's, until
 * it is narrowed to another or widened again. Transfers that are under way go on. */
void weft_plan_narrow(weft_plan *plan, weft_team team);
void weft_plan_widen(weft_plan *plan);

/* The communicator's rank for a peer. */
static inline int weft_plan_peer(const weft_plan *plan, int peer)
{
    return plan->narrowed ? weft_team_member(&plan->team, peer) : peer;
}

static inline weft_scope weft_plan_scope(const weft_plan *plan)
{
    return plan->narrowed && plan->team.parts->subtrees ? WEFT_SCOPE_UNIT : WEFT_SCOPE_HOST;
}

/* Peers that are numbered one after another. */
typedef struct {
    int first;
    int count;
} weft_peers;

static inline weft_peers weft_own_group(const weft_plan *plan)
{
    return (weft_peers){0, plan->size};
}

/* On an intercommunicator, the remote group's ranks are the peers after those of the own group. */
static inline weft_peers weft_remote_group(const weft_plan *plan)
{
    return (weft_peers){plan->size, plan->remote_size};
}

/* The subtrees that the ranks' operands stand for, or NULL if each is one leaf. */
static inline const weft_partition *weft_plan_subtrees(const weft_plan *plan)
{
    const bool has_subtrees = plan->narrowed && plan->team.across && plan->team.parts->subtrees;
    return has_subtrees ? plan->team.parts : NULL;
}

/* The verbs. A transfer's buffer is in use until the next wait; a plan ends with one. Transfers
 * between two ranks match in order. */
void weft_plan_send(weft_plan *plan, weft_buffer data, int peer);
void weft_plan_recv(weft_plan *plan, weft_buffer into, int peer);
void weft_plan_wait(weft_plan *plan);
void weft_plan_copy(weft_plan *plan, weft_buffer to, weft_buffer from);

/* While this is on, the transfers that the plan starts are *overlapped* with what follows: no wait
 * is for them, and their buffers are in use, until it joins them. Joining waits for everything. */
static inline void weft_plan_overlap(weft_plan *plan, bool on)
{
    plan->plain = false;
    plan->overlapping = on;
}

void weft_plan_join(weft_plan *plan);

/* Has a recorded plan do some work of the caller's at this point, unless it has failed. */
void weft_plan_call(weft_plan *recorded, weft_action *action, void *argument, int peer);

/* Takes a step that has a `starter`, now or when it is played. */
void weft_plan_start(weft_plan *plan, const weft_step *step);

/* Has a recorded plan keep a buffer's type alive, whether or not a step uses it. It waits, too. */
void weft_plan_retain(weft_plan *recorded, weft_buffer buffer);

/* out = left op right. `out` may be `right`, but not `left`. */
void weft_plan_reduce(weft_plan *plan, weft_buffer out, weft_buffer left, weft_buffer right);

/* Receives an operand, which goes on `side` of `mine`, puts the result in `out`, and waits. `out`
 * may be `mine`. Where it can, this reduces straight out of the transport's memory. */
void weft_plan_recv_reduce(weft_plan *plan, weft_buffer out, weft_buffer mine, int peer,
                           weft_side side);

/* Starts that as a transfer, with no wait. Returns false, having done nothing, if the operand
 * cannot be combined as it arrives. */
bool weft_plan_try_recv_reduce(weft_plan *plan, weft_buffer out, weft_buffer mine, int peer,
                               weft_side side);

/* A temporary buffer with the type and length of `like`, which lasts as long as the plan. */
weft_buffer weft_plan_scratch(weft_plan *plan, weft_buffer like);

/* Scratch for packed data, in the kind of memory that `near` is in. */
static inline weft_buffer weft_plan_packed(weft_plan *plan, size_t bytes, weft_buffer near)
{
    weft_buffer like = weft_bytes(NULL, bytes);
    like.device = near.device;
    return weft_plan_scratch(plan, like);
}

/* Gives the plan an error, unless it has one. */
static inline void weft_plan_fail(weft_plan *plan, int error)
{
    if (weft_unlikely(error)) {
        plan->plain = false;
        plan->request->error = plan->request->error ? plan->request->error : error;
    }
}
