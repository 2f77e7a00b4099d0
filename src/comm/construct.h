/* What the constructors of communicators share. Each begins a new one, gives it its groups and its
 * peers' contexts, and finishes it. */
#pragma once

#include "object/communicator.h"

/* The seed for a constructor that every member of `old` calls. They all get the same. */
uint64_t weft_construct_seed(weft_comm *old);

/* Makes a communicator that can receive, with the error handler of `old`. Its nonce is right if
 * the next blocking collective on `old` is a part of making it, and its members are all from the
 * own group of `old`. */
int weft_construct_begin(const weft_comm *old, uint64_t seed, bool inter, weft_comm **newcomm);

/* Works out its rank and size from `group`, and from `peers` if it is an intercommunicator. */
void weft_construct_find_rank(weft_comm *newcomm);

/* Drops a list of contexts that are all equal, and leaves its other lists to the host. */
void weft_construct_shrink(weft_comm *newcomm);

/* Finds its rank, shrinks it, and hands it over. Frees one that has failed or has no group, and
 * makes NULL. */
int weft_construct_finish(weft_comm *newcomm, int error, weft_comm **made);

/* Fails unless every member of `group` is in the own group of `old`. */
int weft_check_subgroup(const weft_group *group, const weft_comm *old);

/* Gives `*made` a topology, which it then owns. If making that gave an error, frees `*made`. */
int weft_attach_topology(weft_topology *topology, int error, weft_comm **made);
