/* Window segments: more memory for some of a host's ranks to share. Each is a further range of the
 * host's shared file, so it needs no name and no descriptor of its own.
 *
 * One rank reserves one and tells the others its place. Each maps it, and fills its own part. */
#pragma once

#include "object/group.h"

typedef struct {
    uint64_t place;
    size_t bytes;  /* a multiple of the page size */
    char *address; /* once it is mapped */
    void *mapping; /* what is mapped around it, to align it */
    size_t mapped;
} weft_window_segment;

/* Whether a process can map this one's window segments. */
bool weft_window_segment_reaches(weft_process process);

/* Ends a local process's sleep, after a sequentially consistent store that it waits for. */
void weft_window_segment_wake(weft_process process);

/* Finds a place for its `bytes`. Fails if the host or the job cannot have so much memory. */
int weft_window_segment_reserve(weft_window_segment *segment);

/* `alignment` is a power of two. The memory starts as zeros. */
int weft_window_segment_map(weft_window_segment *segment, size_t alignment);

/* Gives a part its pages now, near this process, so that no later access can fail. */
int weft_window_segment_fill(const weft_window_segment *segment, size_t offset, size_t bytes);

/* Does nothing to a window segment that is not mapped. */
void weft_window_segment_unmap(const weft_window_segment *segment);

/* For the rank that reserved it, once no other uses it. Any later one may have its place. */
void weft_window_segment_release(const weft_window_segment *segment);
