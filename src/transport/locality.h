/* Which socket, NUMA node and L3 cache each rank of this host is bound to. */
#pragma once

#include "runtime/hardware.h"

/* Where a local rank was bound when it started. All ranks of the host get the same answer. The
 * first to ask reads the host's topology for all, which takes milliseconds. */
weft_locality weft_locality_of(int local_rank);
