/* Findings from any number of ranks, cut down to a screen. Those of one call and source line share
 * a line, beyond the first few. */
#pragma once

#include "check/report.h"
#include "object/communicator.h"

enum {
    WEFT_DIGEST_LINES = 20
};

typedef struct {
    int topic; /* findings with different topics never share a line */
    int64_t count;
    weft_witness first;
} weft_finding;

/* It starts as zeros, but for `examples`. */
typedef struct {
    int examples; /* how many lines one call may have */
    int used;
    int64_t omitted;
    weft_finding lines[WEFT_DIGEST_LINES];
} weft_digest;

void weft_digest_add(weft_digest *digest, int topic, const weft_witness *witness);

/* Adds every other rank's findings to those of rank 0, which alone waits. */
int weft_digest_gather(weft_digest *digest, weft_comm *job);

/* Prints nothing if there are no findings. */
void weft_digest_report(weft_digest *digest, const char *headline, const char *advice);
