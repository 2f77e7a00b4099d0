/* Reading and writing. Every form of call starts a request, and the blocking ones wait for it. */
#pragma once

#include "io/file.h"
#include "io/stream.h"

/* How a call reaches the file, as bits. With neither an offset nor the shared pointer, it uses this
 * rank's pointer. */
enum {
    WEFT_READ = 0,
    WEFT_WRITE = 1 << 0,
    WEFT_AT = 1 << 1,
    WEFT_SHARED = 1 << 2,
    WEFT_ALL = 1 << 3, /* collective */
    WEFT_ORDERED = WEFT_SHARED | WEFT_ALL,
};

/* An independent access is complete when this returns. A collective one waits for no other rank,
 * unless it is ordered. If that is refused, the others learn so as this rank makes progress. The
 * request's `length` is the bytes of `data` that were moved. A `refusal` is an error that the
 * caller has found in the arguments, which are then not looked at. */
int weft_access_begin(int how, weft_file *file, int64_t etypes, weft_buffer data,
                      weft_started_access *started, int refusal);

/* Puts this rank's pointer back after a failure, unless another call has moved it since. */
void weft_access_rewind(weft_file *file, const weft_started_access *started);

/* The nonblocking form, whose move of the pointer stands: later accesses are placed after it before
 * its outcome is known. */
int weft_access_start(int how, weft_file *file, int64_t etypes, weft_buffer data,
                      weft_request **made, int refusal);

/* For this folder alone. */

/* One rank's read or write, as far as it has come. */
typedef struct {
    weft_file *file;
    weft_stream stream;
    size_t offset; /* in the view, of what is left */
    size_t left;
    int error; /* the first */
} weft_access;

/* Says that so much more has been moved. */
static inline int weft_access_pass(weft_access *access, size_t bytes)
{
    access->offset += bytes;
    access->left -= bytes;
    return weft_stream_pass(&access->stream, bytes);
}

/* Leaves the outcome in the request, and ends its last part. */
void weft_access_end(weft_access *access, weft_request *request);

/* Does all of an access with this rank's own system calls. */
int weft_access_independent(weft_access *access);

/* Does an access with the other ranks, after the file's earlier collective accesses, and ends it.
 */
int weft_access_collective(const weft_access *access, weft_request *request);
