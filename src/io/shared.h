/* The shared file pointer, in etypes.
 *
 * Local calls move it under a lock in a small file, so they need no other rank to make progress.
 * That file is deleted as soon as every rank has opened it. Between two collective calls the
 * pointer only goes forward, so those find it as the furthest that any rank has seen, and never use
 * the file. */
#pragma once

#include "io/file.h"

/* Collective. If the small file cannot be had, only weft_shared_advance fails. */
int weft_shared_open(weft_file *file);

/* Collective, once every rank has begun to close the file. */
int weft_shared_close(weft_file *file);

/* Moves it on by `etypes`, which may be 0, and says where it was. */
int weft_shared_advance(weft_file *file, int64_t etypes, int64_t *place);

/* Finding and seeking are collective. */
int weft_shared_find(weft_file *file, int64_t *place);
int weft_shared_seek(weft_file *file, int64_t offset, int whence);

/* Collective: as weft_shared_advance, by each rank in turn. It stays where it is if any rank has
 * `refused` its part, or if the parts do not fit in the view. */
int weft_shared_advance_in_order(weft_file *file, int64_t etypes, bool refused, int64_t *place);

/* Every rank calls it with the same place, after the same collective step. */
static inline void weft_shared_place(weft_shared_pointer *shared, int64_t place)
{
    shared->era++;
    shared->reached = place;
}
