/* One piece of memory that all of a job's ranks on a host share. It has no name in any file system,
 * so it ends with the last of them, and its pages cost nothing until they are touched. */
#pragma once

#include "base/base.h"

/* Before the runtime's exchange: the host's first rank says where the others can find it. */
int weft_segment_offer(void);

/* After the exchange: maps the segment, which starts as zeros. Collective over the host. The caller
 * unmaps it and closes its `file`. */
int weft_segment_map(size_t bytes, void **address, int *file);

/* Fails if this process may not make the file so long. Trying would raise a signal. */
int weft_segment_check_length(size_t bytes);
