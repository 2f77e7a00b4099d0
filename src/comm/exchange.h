/* How the members of a communicator that is being made exchange what they know. */
#pragma once

#include "object/communicator.h"

/* Gathers `bytes` from each rank into a new array: the own group's, then any remote group's. The
 * caller frees it, even after an error. */
int weft_gather_from_all(weft_comm *comm, const void *mine, size_t bytes, void **all);

/* As weft_gather_from_all, from the `count` ranks of an intracommunicator that are on this host. */
int weft_gather_from_host(weft_comm *comm, const void *mine, size_t bytes, void **all, int *count);

/* Tells apart the calls that threads make at once on one communicator. It holds the whole of the
 * program's tag, which may be a string and would not fit into a message's. */
typedef struct {
    enum {
        WEFT_SWAP_FOR_INTRACOMM,
        WEFT_SWAP_FOR_INTERCOMM,
        WEFT_SWAP_FOR_GRAPH,
    } purpose;
    const char *tag;
} weft_swap_key;

/* Sends to one peer and receives from another, where no receive of the program's can match. Only a
 * swap with an equal key takes what is sent. */
int weft_swap(weft_comm *comm, weft_swap_key key, const void *out, size_t out_bytes, int to,
              void *in, size_t in_bytes, int from);
