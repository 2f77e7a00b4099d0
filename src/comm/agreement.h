/* How the ranks of a communicator come to one outcome: if any has an error, all fail with its
 * class.
 *
 * The ranks vote for the highest one that has an error, and that rank tells the others its class
 * and its message. A caller that exchanges something anyway can add a flag to that, and agree only
 * if some rank's flag is set. */
#pragma once

#include "coll/plan.h"

/* An error in the form in which it travels, since a code means nothing in another process. */
typedef struct {
    int64_t rank; /* the highest that has an error, or -1 if none has */
    struct {
        int error_class;
        char message[MPI_MAX_ERROR_STRING];
    } reason;
} weft_failure;

/* Collective over an intracommunicator. Returns this rank's own error, or else another rank's. */
int weft_agree(weft_comm *comm, int error);

/* The collective part of weft_agree, which itself fails only if the ranks cannot talk. */
int weft_failure_find(weft_comm *comm, int error, weft_failure *failure);

/* The two plans of weft_failure_find, for a caller that must not wait. The vote must have ended
 * before the explanation begins. */
void weft_failure_vote(weft_plan *plan, int error, weft_failure *failure);
void weft_failure_explain(weft_plan *plan, int error, weft_failure *failure);

/* Makes an error of a failure, or gives MPI_SUCCESS if there was none. `whose` is what the rank
 * belongs to, such as "the file". */
int weft_failure_error(const weft_failure *failure, const char *whose);
