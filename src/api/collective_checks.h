/* Checks of the arguments that only collectives have. As checks.h. */
#pragma once

#include "api/checks.h"
#include "coll/blocks.h"

#include <stdlib.h>

int weft_check_remote_root(int root, const weft_comm *comm);
int weft_check_one_group(const weft_comm *comm);
int weft_check_neighbors(const weft_comm *comm);

static inline bool weft_is_root(int root, const weft_comm *comm)
{
    return root == (comm->local ? MPI_ROOT : comm->rank);
}

/* How many blocks a buffer has. The table of functions names the count that applies. */

static inline int weft_count_peers(const weft_comm *comm)
{
    return comm->peers->size;
}

static inline int weft_count_sources(const weft_comm *comm)
{
    return comm->neighbors->in_degree;
}

static inline int weft_count_destinations(const weft_comm *comm)
{
    return comm->neighbors->out_degree;
}

/* Fails if data that is sent and data that is received begin at the same byte. Either may be absent
 * or empty. */
static inline int weft_check_separate(const weft_buffer *sent, const weft_buffer *received)
{
    const bool may_overlap = sent->base == received->base && sent->bytes > 0;
    return weft_unlikely(may_overlap) ? weft_check_apart("sendbuf", sent, "recvbuf", received)
                                      : MPI_SUCCESS;
}

/* This rank's block in a buffer that has `count` elements for each, if it has one there. */
static inline weft_buffer weft_own_elements(weft_buffer all, int64_t count, const weft_comm *comm)
{
    if (all.type && !comm->local) {
        all.base = (void *)((uintptr_t)all.base + (uintptr_t)count * comm->rank * all.type->extent);
    }
    return all;
}

/* This rank's block in a list of blocks, which may be NULL. */
static inline weft_buffer weft_own_entry(const weft_buffer *list, const weft_comm *comm)
{
    return list && !comm->local ? list[comm->rank] : (weft_buffer){0};
}

static inline int weft_check_own_block(weft_buffer sent, weft_buffer received)
{
    return weft_check_separate(&sent, &received);
}

/* An array of counts or displacements: of int, or in a large form, of 64 bits. */
typedef struct {
    const char *name;
    const void *array;
    bool wide;
} weft_numbers;

#define WEFT_NUMBERS(array) ((weft_numbers){#array, array, sizeof *(array) > sizeof(int)})

/* Memory for what a check makes. It starts with a null `at`, and ends with weft_room_free. */
typedef struct {
    void *at;
    weft_buffer few[16];
} weft_room;

static inline void weft_room_free(weft_room *room)
{
    if (room->at != room->few) {
        free(room->at);
    }
}

/* Make a list of `count` buffers. Varied blocks have displacements in extents of their one type,
 * and typed blocks have them in bytes. */
int weft_check_varied(const char *name, const void *address, weft_numbers counts,
                      weft_numbers displacements, const char *type_name, MPI_Datatype handle,
                      int count, weft_room *list);
int weft_check_typed(const char *name, const void *address, weft_numbers counts,
                     weft_numbers displacements, const char *types_name, const MPI_Datatype *types,
                     int count, weft_room *list);

/* As weft_check_separate, for each pair of blocks. `sent` may be NULL. */
int weft_check_separate_lists(const weft_buffer *sent, const weft_buffer *received, int count);

/* The vector of a reduce-scatter, cut into each rank's share. In place, it is in `recvbuf`. */
int weft_check_shares(const void *sendbuf, const void *recvbuf, weft_numbers counts,
                      MPI_Datatype handle, const weft_comm *comm, weft_room *bounds,
                      weft_blocks *shares);
