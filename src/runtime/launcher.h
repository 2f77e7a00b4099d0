/* Asking the launcher for what only some programs need. A program that was started alone, or
 * through PMI-1, gets a PMIx server then: an mpirun that adopts it, and that ends with it. */
#pragma once

#include "base/base.h"

/* Makes sure of a PMIx server. A failure has this class. */
int weft_launcher_reach(int error_class);
