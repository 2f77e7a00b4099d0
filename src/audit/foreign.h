/* An MPI library that Weft cannot replace must not start, or each rank would be a job by itself. */
#pragma once

#include "audit/object.h"

/* If the object is such a library, makes the calls that would start it explain that and exit. A
 * program may load it and never call them, as a serial tool over a parallel HDF5 does. */
void refuse_if_foreign(const struct link_map *map);
