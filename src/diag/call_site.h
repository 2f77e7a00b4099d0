/* Where the program called MPI from. Nothing is loaded or read until somebody asks. */
#pragma once

#include "base/origin.h"
#include "base/plain.h"

/* The innermost caller on this thread's stack that is neither the library nor its Fortran
 * bindings. It unwinds the stack, which takes microseconds. */
weft_call_site weft_call_site_here(void);

/* The same, given a return address from this stack that is not beyond that caller's. If it is the
 * caller's, as in code that is inlined into an entry point, nothing is unwound. */
weft_call_site weft_call_site_from(const void *return_address);

/* A site in terms that hold outside its process. */
typedef struct {
    char file[512]; /* the program or the library, or empty */
    uint64_t address;
} weft_location;

weft_location weft_call_site_locate(weft_call_site site);

/* "solver.c:42", or without debug information "exchange (solver+0x11d4)", as plain text. It reads
 * the file, which takes milliseconds or more. */
weft_phrase weft_location_text(const weft_location *location);
weft_phrase weft_call_site_text(weft_call_site site);
