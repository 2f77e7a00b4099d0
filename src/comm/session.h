/* Sessions: the library runs for as long as one is open. MPI_Init's world is one of them. */
#pragma once

#include "core/communicator.h"

typedef struct {
    int thread_level;
    weft_comm *job;  /* all ranks of this process's job */
    weft_comm *self; /* this process alone */
} weft_session;

/* Whether any session is open. */
extern bool weft_running;

/* Both are collective over the job, and are called without the lock. */
int weft_session_open(weft_session *session, int thread_level);
int weft_session_close(weft_session *session);
