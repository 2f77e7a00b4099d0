/* Puts, gets and atomics that the network does by itself, between ranks of this job. On an RDMA
 * card they need nothing of the target.
 *
 * A rank registers some host memory, and gives the others its packed rkey. All of it is optional:
 * where the network refuses, there is no rkey, and the caller sends messages. */
#pragma once

#include "object/group.h"

/* What a window's locks and atomics can be built from. Each has all that the ones before it have.
 */
typedef enum {
    WEFT_RDMA_NOTHING,
    WEFT_RDMA_PUTS, /* and gets */
    WEFT_RDMA_ATOMICS,
} weft_rdma_ability;

/* What this rank's card does by itself, unless WEFT_RMA_OFFLOAD says what to use. */
weft_rdma_ability weft_rdma_offload(void);

/* The length of this rank's packed rkeys, or 0 if it can register nothing. */
size_t weft_rdma_rkey_bytes(void);

/* All zeros is memory that is not registered. */
typedef struct {
    void *handle;
    void *packed_rkey;
    size_t rkey_bytes;
} weft_rdma_region;

weft_rdma_region weft_rdma_register(void *base, size_t bytes);
void weft_rdma_deregister(const weft_rdma_region *registration);

/* The key to the registered memory of a rank that the network reaches, or NULL. */
typedef struct weft_rkey weft_rkey;
weft_rkey *weft_rkey_unpack(weft_process owner, const void *packed);

/* A key that serves atomics too. It goes through the network even to a rank of this host, or to
 * this rank. The launcher does not give their addresses, so the caller does. For others it passes
 * NULL. */
weft_rkey *weft_rkey_unpack_for_atomics(weft_process owner, const void *address,
                                        const void *packed);
size_t weft_rdma_own_address(const void **address);

void weft_rkey_free(weft_rkey *rkey);

/* Each holds `owner` as transport.h describes. Accesses have no order, and a put is done at its
 * target only after a flush. One flush may be under way at a time. */
void weft_rdma_put(weft_rkey *rkey, uintptr_t remote, void *local, size_t bytes, void *owner);
void weft_rdma_get(weft_rkey *rkey, uintptr_t remote, void *local, size_t bytes, void *owner);
void weft_rdma_flush(weft_rkey *rkey, void *owner);

typedef enum {
    WEFT_RDMA_ADD,
    WEFT_RDMA_AND,
    WEFT_RDMA_OR,
    WEFT_RDMA_XOR,
    WEFT_RDMA_SWAP,
    WEFT_RDMA_COMPARE_AND_SWAP, /* which stores `*found` if the word equals the operand */
} weft_rdma_operation;

/* Updates an aligned word of 4 or 8 bytes, and sets `*found` to what it held. Both values are in
 * use while `owner` is held, and the update is then done at its target. It is atomic with other
 * such calls, but not with what any processor does. */
void weft_rdma_atomic(weft_rkey *rkey, weft_rdma_operation what, uintptr_t remote,
                      const void *operand, void *found, size_t bytes, void *owner);
