/* Lines: an origin's side of its dealings with one target, by its agent or directly (direct.h).
 *
 * A line keeps more order than the standard asks for, since programs count on it. No access
 * overtakes one that it conflicts with (access_set.h). No write overtakes an atomic write, and an
 * atomic write overtakes nothing. */
#pragma once

#include "rma/protocol.h"

/* The access is done in this process when `request` completes, if there is one. */
int weft_line_access(weft_window *window, int rank, const weft_update *update, weft_span span,
                     weft_request *request);

/* Sends an order that is not an access. WEFT_CONFIRM is left out if there is nothing to confirm. */
int weft_line_order(weft_window *window, int rank, weft_order order);

/* Waits until this process has done its part of all that it has sent, and has every answer. Gives
 * the first error of those. */
int weft_line_wait(weft_window *window, int rank);

/* Waits for every line, after asking for confirmation if the accesses must be `done` at the target.
 */
int weft_lines_flush(weft_window *window, bool done);

int weft_lines_close(weft_window *window);
