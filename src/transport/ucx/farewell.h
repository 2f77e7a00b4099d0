/* Lets a rank end before the others of its job, whose UCX connections to it then break.
 *
 * A connection is *in use* from a packet in either direction until one side has said farewell and
 * the other has answered. Both signals follow the packets before them, so by then each side has all
 * that the other sent. Only the break of a connection that is in use is a failure. */
#pragma once

#include "transport/ucx/endpoint.h"

/* Says farewell on every connection that is in use. */
void weft_farewell_say(void);

/* Whether each farewell has been answered or never will be, and this rank's own answers have left.
 */
bool weft_farewell_is_answered(void);

void weft_farewell_hear(int rank, weft_signal signal);

/* Takes the failure of a connection to a rank of this job, or of a packet that no request needs. */
void weft_farewell_lose(int rank, ucs_status_t status);
void weft_farewell_on_broken(void *rank, ucp_ep_h endpoint, ucs_status_t status);
