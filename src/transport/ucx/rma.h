/* UCX's remote memory access, between ranks of this job. On RDMA it needs nothing of the target.
 *
 * A rank exposes some host memory, and gives the others its key. All of it is optional: where UCX
 * refuses, there is no key or no reach, and the caller sends messages. */
#pragma once

#include "object/group.h"

/* All zeros is memory that is not exposed. */
typedef struct {
    void *registration;
    void *key;
    size_t key_bytes;
} weft_exposure;

weft_exposure weft_expose(void *base, size_t bytes);
void weft_unexpose(const weft_exposure *exposure);

/* The way to another rank's exposed memory, or NULL. */
typedef struct weft_reach weft_reach;
weft_reach *weft_reach_open(weft_process owner, const void *key);
void weft_reach_close(weft_reach *reach);

/* Each holds `owner` as transport.h describes. Accesses have no order, and a put is done at its
 * target only after a flush. One flush may be under way at a time. */
void weft_reach_put(weft_reach *reach, uintptr_t to, const void *from, size_t bytes, void *owner);
void weft_reach_get(const weft_reach *reach, void *to, uintptr_t from, size_t bytes, void *owner);
void weft_reach_flush(weft_reach *reach, void *owner);
