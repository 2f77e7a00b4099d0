/* The origin's side of a window: an *endpoint* for each target that needs one.
 *
 * An endpoint is a queue of operations, which start in order and each complete as a request. An
 * access goes by active messages (protocol.h), by RDMA or its atomics, or by a copy that a task or
 * a device makes.
 *
 * An endpoint keeps more order than the standard asks for, since programs count on it. No access
 * overtakes one that it conflicts with (access_set.h). No write overtakes an atomic write, and an
 * atomic write overtakes nothing. */
#pragma once

#include "engine/am.h"
#include "rma/window.h"

/* Starts an access that cannot be, or had better not be, a copy that the caller makes now. It is
 * done in this process when `request` completes, if there is one. */
WEFT_NOINLINE int weft_endpoint_access(weft_window *window, weft_target *target, weft_update update,
                                       weft_span span, weft_request *request);

/* Starts a lock, an unlock or a flush (protocol.h). Later operations wait until a lock is granted.
 */
int weft_endpoint_synchronize(weft_window *window, weft_target *target, weft_am_kind opcode);

/* Waits until every operation is complete in this process, and at the target too with `remotely` or
 * after an error there. Gives the first error since the last such call. */
WEFT_NOINLINE int weft_endpoint_flush(weft_window *window, weft_target *target, bool remotely);
int weft_endpoints_flush(weft_window *window, bool remotely);

/* Call it once every operation is complete. */
void weft_endpoints_free(weft_window *window);
