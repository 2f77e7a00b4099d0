/* MPICH's module mpi_f08 is outside its ABI, and Weft's libmpifort.so.12 lacks it. */
#pragma once

#include "audit/object.h"

/* If the object uses that module, says so and what to do. The loader will then fail on one of the
 * module's symbols, and say only its name. */
void explain_if_f08(const struct link_map *map);
