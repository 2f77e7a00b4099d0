/* Generalised requests, whose work and status are the program's own. */
#pragma once

#include "engine/request.h"

/* Each runs one of the program's callbacks, without the lock, and returns its error. */
WEFT_NOINLINE int weft_generalized_query(const weft_request *request, MPI_Status *status);
int weft_generalized_cancel(const weft_request *request);

/* Frees a complete request. */
WEFT_NOINLINE int weft_generalized_free(weft_request *request);

/* Frees a request and its handle now if it is complete, and otherwise when the program completes it
 * through a copy of the handle. */
int weft_generalized_detach(weft_request *request, MPI_Request handle);
