/* The parent of a spawned job. */
#pragma once

#include "object/communicator.h"

/* In MPI_Init, which they are waiting for, connects to the parents of a job that has some. */
int weft_parent_connect(void);

/* Is told of each communicator that the program frees. */
void weft_parent_forget(const weft_comm *comm);

/* Frees their intercommunicator, unless the program has. */
int weft_parent_leave(void);
