/* The target's side of a window that not every rank maps: the handlers that do other ranks'
 * accesses to this rank's part, and grant its lock (target_lock.h). They keep state only for an
 * origin that has had to wait, or whose access has failed. */
#pragma once

#include "rma/window.h"

int weft_target_start(weft_window *window);

/* Call it once no rank makes any more accesses, whether or not the target's side was started. */
int weft_target_stop(weft_window *window);
