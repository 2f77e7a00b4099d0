/* Puts and gets that the network does by itself, between ranks of this job. On an RDMA card they
 * need nothing of the target.
 *
 * A rank registers some host memory, and gives the others its packed rkey. All of it is optional:
 * where the network refuses, there is no rkey, and the caller sends messages. */
#pragma once

#include "object/group.h"

/* All zeros is memory that is not registered. */
typedef struct {
    void *handle;
    void *packed_rkey;
    size_t rkey_bytes;
} weft_rdma_region;

weft_rdma_region weft_rdma_register(void *base, size_t bytes);
void weft_rdma_deregister(const weft_rdma_region *registration);

/* The key to another rank's registered memory, or NULL. */
typedef struct weft_rkey weft_rkey;
weft_rkey *weft_rkey_unpack(weft_process owner, const void *packed);
void weft_rkey_free(weft_rkey *rkey);

/* Each holds `owner` as transport.h describes. Accesses have no order, and a put is done at its
 * target only after a flush. One flush may be under way at a time. */
void weft_rdma_put(weft_rkey *rkey, uintptr_t remote, void *local, size_t bytes, void *owner);
void weft_rdma_get(weft_rkey *rkey, uintptr_t remote, void *local, size_t bytes, void *owner);
void weft_rdma_flush(weft_rkey *rkey, void *owner);
