/* One piece of memory that all of a job's ranks on a host share. It has no name in any file system,
 * so it ends with the last of them, and its pages cost nothing until they are touched.
 *
 * Whichever rank comes first makes it, and later ranks fetch it from any rank that *serves* it. */
#pragma once

#include "base/base.h"

/* Maps the segment, which starts as zeros. The caller unmaps it and closes its `file`. Later ranks
 * wait until this one, or another, has chosen to serve. */
int weft_segment_map(size_t bytes, void **address, int *file);

/* Starts a thread that hands the segment to later ranks, whatever the program does meanwhile. */
int weft_segment_serve(void);
void weft_segment_stop_serving(void);

/* Fails if this process may not make the file so long. Trying would raise a signal. */
int weft_segment_check_length(size_t bytes);
