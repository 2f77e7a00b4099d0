/* How the members of a communicator that is being made tell each other things. */
#pragma once

#include "core/communicator.h"

/* Gathers `bytes` from each rank into a new array: the own group's, then any remote group's. The
 * caller frees it, even after an error. */
int weft_gather_from_all(weft_comm *comm, const void *mine, size_t bytes, void **all);

/* Sends to one peer and receives from another, where no receive of the program's can match. Calls
 * that are under way at once must have different tags. */
int weft_swap(weft_comm *comm, int tag, const void *out, size_t out_bytes, int to, void *in,
              size_t in_bytes, int from);
