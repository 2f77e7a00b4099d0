/* What the constructors share. Each begins a draft, gives it its groups and its peers' contexts,
 * and delivers it. */
#pragma once

#include "core/communicator.h"

/* Makes a communicator that can receive, with the error handler of `old`. */
int weft_draft_begin(const weft_comm *old, bool inter, weft_comm **draft);

/* Works out the rest from `group`, and from `peers` if it is an intercommunicator. */
void weft_draft_place(weft_comm *draft);

/* Members that have made and freed the same objects choose the same context, and need no list. */
void weft_draft_drop_equal_contexts(weft_comm *draft);

/* Does both, and hands the draft over. Frees one that failed or has no group, and makes NULL. */
int weft_draft_deliver(weft_comm *draft, int error, weft_comm **made);

/* Gives `*made` a topology, which it then owns. If making that gave an error, frees `*made`. */
int weft_attach_topology(weft_topology *topology, int error, weft_comm **made);

/* Gathers `bytes` from each rank into a new array: the own group's, then any remote group's. The
 * caller frees it, even after an error. */
int weft_gather_from_all(weft_comm *comm, const void *mine, size_t bytes, void **all);

/* Sends to one peer and receives from another, where no receive of the program's can match. Calls
 * that are under way at once must have different tags. */
int weft_swap(weft_comm *comm, int tag, const void *out, size_t out_bytes, int to, void *in,
              size_t in_bytes, int from);
