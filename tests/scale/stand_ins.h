/* What stands in for UCX's connections. The endpoints of both kinds are made, written to and polled
 * through UCX's own functions, which other_hosts.c replaces. */
#pragma once

#include "transport/ucx/library.h"

/* ranks.c: the ranks of other hosts. */
void rank_take(int rank, const void *header);
unsigned ranks_answer(void);

/* links.c: the first ranks of other hosts, as the heartbeat's thread sees them. */
void links_open(ucp_am_recv_callback_t on_message);
void link_take(int rank, const void *header);
unsigned links_answer(void);
