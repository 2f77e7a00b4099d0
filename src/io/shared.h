/* The shared file pointer, in etypes.
 *
 * An *era* lasts from one collective call that places the pointer to the next. Within it, the local
 * calls add what they move to a counter (counter.h). The pointer then only goes forward, so the
 * collective calls find it as the furthest that any rank has seen. Eras take turns with two
 * counters, so that one can be cleared while the other is in use. */
#pragma once

#include "io/file.h"

/* Moves it on by `etypes`, which may be 0, and says where it was. */
int weft_shared_advance(weft_file *file, int64_t etypes, int64_t *place);

/* Finding and seeking are collective. */
int weft_shared_find(weft_file *file, int64_t *place);
int weft_shared_seek(weft_file *file, int64_t offset, int whence);

/* Collective: as weft_shared_advance, by each rank in turn. It stays where it is if any rank has
 * `refused` its part, or if the parts do not fit in the view. */
int weft_shared_advance_in_order(weft_file *file, int64_t etypes, bool refused, int64_t *place);

/* Begins an era. Every rank calls it with the same place, after the same collective step. */
void weft_shared_place(weft_file *file, int64_t place);
