/* Handles for the types that calls give back. */
#pragma once

#include "api/checks.h"

/* Stores a predefined type's handle, and gives an unnamed type one first. NULL is
 * MPI_DATATYPE_NULL. */
int weft_give_predefined(weft_datatype *type, MPI_Datatype *handle);

/* Stores any type's handle. A derived one is given as a new one, which the program frees. */
int weft_give_type(weft_datatype *type, MPI_Datatype *given);
