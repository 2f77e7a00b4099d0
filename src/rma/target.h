/* The target's side of a window that not every rank maps: the handlers that do other ranks'
 * accesses to this rank's part, and grant its lock. They keep no state for each origin. */
#pragma once

#include "rma/window.h"

int weft_target_start(weft_window *window);

/* Call it once no rank makes any more accesses, whether or not the target's side was started. */
int weft_target_stop(weft_window *window);
