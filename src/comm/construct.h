/* What the constructors of communicators share. Each begins a new one, gives it its groups and its
 * peers' contexts, and finishes it. */
#pragma once

#include "object/communicator.h"

/* Makes a communicator that can receive, with the error handler of `old`. Its nonce is right if
 * the next blocking collective on `old` is a part of making it, and its members are all from the
 * own group of `old`. */
int weft_construct_begin(const weft_comm *old, bool inter, weft_comm **newcomm);

/* Works out its rank and size from `group`, and from `peers` if it is an intercommunicator. */
void weft_construct_find_rank(weft_comm *newcomm);

/* Members that have made and freed the same objects choose the same context, and need no list. */
void weft_construct_drop_equal_contexts(weft_comm *newcomm);

/* Finds its rank, drops equal contexts, and hands it over. Frees one that has failed or has no
 * group, and makes NULL. */
int weft_construct_finish(weft_comm *newcomm, int error, weft_comm **made);

/* Gives `*made` a topology, which it then owns. If making that gave an error, frees `*made`. */
int weft_attach_topology(weft_topology *topology, int error, weft_comm **made);
