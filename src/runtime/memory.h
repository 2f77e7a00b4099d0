/* How much more memory this process can have. */
#pragma once

#include "base/base.h"

/* What the host has free or can free, swap included, and at most what the process's control groups
 * allow in all. */
size_t weft_memory_available(void);

/* The least limit of a process's control group and those above it, under cgroup v1 or v2, or
 * SIZE_MAX. `process` is its folder, such as "/proc/self". */
size_t weft_memory_limit(const char *process);
