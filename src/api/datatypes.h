/* Handles for the predefined types that calls give back. */
#pragma once

#include "api/checks.h"

/* Stores a predefined type's handle, and gives an unnamed type one first. NULL is
 * MPI_DATATYPE_NULL. */
int weft_give_predefined(weft_datatype *type, MPI_Datatype *handle);
