/* What the constructors share. Each begins a draft, gives it its groups and its peers' contexts,
 * and delivers it. */
#pragma once

#include "object/communicator.h"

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
