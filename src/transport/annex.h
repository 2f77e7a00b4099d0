/* Annexes: more memory for some of a host's ranks to share. Each is a further range of the
 * segment's file, so it needs no name and no descriptor of its own.
 *
 * One rank reserves an annex and tells the others its place. Each maps it, and fills its own part.
 */
#pragma once

#include "core/group.h"

typedef struct {
    uint64_t place;
    size_t bytes;  /* a multiple of the page size */
    char *address; /* once it is mapped */
    void *mapping; /* what is mapped around it, to align it */
    size_t mapped;
} weft_annex;

/* Whether a process can map this one's annexes. */
bool weft_annex_reaches(weft_process process);

/* Ends such a process's sleep, after a sequentially consistent store that it waits for. */
void weft_annex_wake(weft_process process);

/* Gives an annex of `bytes` its place. Fails if the host or the job cannot have so much memory. */
int weft_annex_reserve(weft_annex *annex);

/* `alignment` is a power of two. The memory starts as zeros. */
int weft_annex_map(weft_annex *annex, size_t alignment);

/* Gives a part its pages now, near this process, so that no later access can fail. */
int weft_annex_fill(const weft_annex *annex, size_t offset, size_t bytes);

/* Does nothing to an annex that is not mapped. */
void weft_annex_unmap(const weft_annex *annex);

/* For the rank that reserved it, once no other uses it. Any later annex may have its place. */
void weft_annex_release(const weft_annex *annex);
