/* What an MPI_Message stands for: a message that a probe has claimed, or NULL for
 * MPI_MESSAGE_NO_PROC. */
#pragma once

#include "api/checks.h"
#include "p2p/match.h"

int weft_check_message(const MPI_Message *handle, weft_message **message);

/* Sends this call's error to the communicator of a message, if that is still to be received. */
void weft_blame_message(const MPI_Message *handle);
