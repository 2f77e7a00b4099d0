/* Reports, on stderr. Each has a headline, a line for each call that has a part in it, and advice:
 *
 *     weft: --check: a send and its receive have different types.
 *       rank 0: MPI_Send at halo.c:31: sends 4 x MPI_DOUBLE ...
 *       rank 1: MPI_Recv at halo.c:35: receives 8 x MPI_FLOAT
 *     Give both sides the same basic types ...
 */
#pragma once

#include "diag/call_site.h"
#include "runtime/runtime.h"

#include <stdio.h>

/* A call and what it does, in a form that may be sent to another rank. */
typedef struct {
    int rank; /* in the job */
    char call[36];
    weft_location location;
    weft_phrase deed;
} weft_witness;

weft_origin weft_origin_here(void);
weft_origin weft_origin_from(const void *return_address);

/* For a call of this process's. */
weft_witness weft_witness_of(weft_origin origin, weft_phrase deed);

/* Prints a witness's line, with `more` at its end. */
void weft_witness_print(FILE *out, const weft_witness *witness, const char *more);

/* Reports a fault, and ends the job. `second` may be NULL. */
_Noreturn void weft_fault(const char *headline, const weft_witness *first,
                          const weft_witness *second, const char *advice);

/* A report is printed at its end and in one piece, so that other ranks' output does not cut it. */
FILE *weft_report_begin(const char *headline);
void weft_report_end(FILE *out, const char *advice);
_Noreturn void weft_fail_job(void);

/* A check that cannot go on ends the job, which would otherwise seem to have passed. */
void *weft_resized(void *memory, size_t count, size_t each);
void *weft_zeroed(size_t count, size_t each);
