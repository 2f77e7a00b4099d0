/* How much more memory this process can have. */
#pragma once

#include "core/base.h"

/* What the host has free or can free, swap included, and at most what the process's control groups
 * allow in all. */
size_t weft_memory_available(void);
