/* Launching the kernels that are embedded in the library. */
#include "cuda/launch.h"
