/* Making communicators from others. Each call is collective over `old`. */
#pragma once

#include "core/communicator.h"

int weft_comm_dup(weft_comm *old, weft_comm **made);

/* A color of MPI_UNDEFINED makes NULL. */
int weft_comm_split(weft_comm *old, int color, int key, weft_comm **made);
