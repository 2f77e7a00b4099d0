/* The library's lifetime. It runs while MPI_Init's world or any session is open.
 *
 * Starting is local (comm/join.h). MPI_Finalize stops the library on all ranks together, but ranks
 * open and close their sessions when they like. So once any rank has opened one, the library stops
 * only when its process exits.
 * A process may also end without its exit handlers, so whenever it has nothing open it is quiescent
 * (transport/transport.h). */
#pragma once

#include "object/communicator.h"
#include "object/session.h"

typedef struct {
    int thread_level;
    weft_comm *job;  /* all ranks of this process's job */
    weft_comm *self; /* this process alone */
} weft_world_model;

/* Whether the world or any session is open. */
extern bool weft_running;

/* The whole job, for ranks that have no other communicator in common. */
extern weft_comm *weft_job_comm;

/* Whether this is a child that a rank has forked, which has no part in the job. */
bool weft_is_forked(void);

/* Both are collective over the job, and are called without the lock. */
int weft_world_open(weft_world_model *world, int thread_level);
int weft_world_close(weft_world_model *world);

/* Any thread may call this, without the lock. It waits for no other rank. */
int weft_session_open(weft_session **made);

/* Waits for the session's buffered sends and freed requests, and then frees it. */
int weft_session_close(weft_session *session);

/* The process sets, which are the same in every session. */
enum {
    WEFT_PSETS = 2
};

const char *weft_pset_name(int number);
int weft_pset_group(const char *name, weft_group **made);
