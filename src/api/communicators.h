/* What the calls on communicators share. */
#pragma once

#include "object/communicator.h"

int weft_check_intracomm(const weft_comm *comm);

/* `kind` is MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH. */
int weft_check_topology(const weft_comm *comm, int kind);

/* Ends a constructor by giving `*made`, if there is one, its hints. On an error it is freed. */
int weft_comm_take_hints(const weft_info *info, weft_comm **made);
