/* Making communicators from others. Each call is collective over `old`, which may be an
 * intercommunicator unless it says otherwise. A rank that is left out gets NULL. */
#pragma once

#include "comm/exchange.h"
#include "engine/request.h"

/* A duplicate has the topology too. One from weft_comm_idup can be used once its request completes.
 */
int weft_comm_dup(weft_comm *old, weft_comm **made);
int weft_comm_idup(weft_comm *old, weft_comm **made, weft_request **request);

/* For an intracommunicator whose ranks each know their new group: the same one, or disjoint ones of
 * one size. Neither takes time or memory for each member. */
int weft_comm_of_group(weft_comm *old, weft_group *group, weft_comm **made);
int weft_comm_of_first(weft_comm *old, int ranks, weft_comm **made);

/* A color of MPI_UNDEFINED leaves this rank out. */
int weft_comm_split(weft_comm *old, int64_t color, int key, weft_comm **made);

/* The same, where a rank says whether its color `is_local`: no rank of another host has it. If all
 * say so, each host gathers only its own ranks' colors. */
int weft_comm_split_locally(weft_comm *old, int64_t color, bool is_local, int key,
                            weft_comm **made);

/* `type` is an MPI_COMM_TYPE_. An unguided split says in `info`, if there is one, what it chose. */
int weft_comm_split_type(weft_comm *old, int type, int key, weft_info *info, weft_comm **made);

int weft_comm_create(weft_comm *old, weft_group *group, weft_comm **made);

/* Is collective over `group` alone. `old` is an intracommunicator. */
int weft_comm_create_group(weft_comm *old, weft_group *group, weft_swap_key key, weft_comm **made);

/* Only the leader reads `bridge`, `remote_leader` and `key`. It passes any fault that it has found
 * in them as `refusal`, so that its whole group fails with it. */
int weft_intercomm_create(weft_comm *old, int leader, weft_comm *bridge, int remote_leader,
                          weft_swap_key key, int refusal, weft_comm **made);
int weft_intercomm_merge(weft_comm *old, bool high, weft_comm **made);

/* The constructors from groups need no old communicator, and are collective over their groups.
 * Calls that are under way at once must have different tags. Only the leader reads `remote`,
 * `remote_leader` and `refusal`. */
int weft_comm_from_group(weft_group *group, const char *tag, weft_comm **made);
int weft_intercomm_from_groups(weft_group *group, int leader, const weft_group *remote,
                               int remote_leader, const char *tag, int refusal, weft_comm **made);
