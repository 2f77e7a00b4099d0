/* Session arguments, and the error handler that a call gives to the object that it makes. */
#pragma once

#include "comm/session.h"

int weft_check_session(const char *name, MPI_Session handle, weft_session **session);

/* Makes NULL, which is the default, of MPI_ERRHANDLER_NULL. */
int weft_check_first_errhandler(weft_kind kind, MPI_Errhandler handle, weft_errhandler **handler);

/* Sends this call's error to such a handler, which gets the `null` handle of its kind. */
void weft_blame_first_errhandler(weft_errhandler *handler, void *null);
