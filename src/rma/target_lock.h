/* The lock that a target grants, to the origins that could not have its fast lock (fast_lock.h). */
#pragma once

#include "rma/window.h"

int weft_target_lock_start(weft_window *window);
void weft_target_lock_stop(weft_window *window);

/* The origin gets a reply once it has the lock. */
void weft_target_lock_request(weft_window *window, int origin, bool exclusive);
void weft_target_lock_release(weft_window *window, int origin);

/* Passes the lock on, if it was waiting for origins that have now given up the fast lock. */
void weft_target_lock_review(weft_window *window);
