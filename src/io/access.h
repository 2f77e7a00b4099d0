/* Reading and writing. Every form of call starts a request, and the blocking ones wait for it.
 *
 * A nonblocking access that is long or has device data moves none in its call. It is a task, which
 * moves a slice at each turn of progress, on the background thread or in the program's later calls.
 *
 * A file's accesses take effect in the order of their calls. An independent one comes after the
 * earlier independent ones, and a collective one after all earlier ones. An independent access does
 * not come after a collective one, which may be waiting for other ranks. */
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
    WEFT_ALL = 1 << 3,         /* collective */
    WEFT_NONBLOCKING = 1 << 4, /* or split */
    WEFT_ORDERED = WEFT_SHARED | WEFT_ALL,
};

/* Starts an access, and waits for no other rank unless it is ordered. If a collective one is
 * refused, the others learn so as this rank makes progress. The request's `length` is the bytes of
 * `data` that were moved. A `refusal` is an error that the caller has found in the arguments, which
 * are then not looked at. */
int weft_access_begin(int how, weft_file *file, int64_t etypes, weft_buffer data,
                      weft_started_access *started, int refusal);

/* Puts this rank's pointer back after a failure, unless another call has moved it since. */
void weft_access_rewind(weft_file *file, const weft_started_access *started);

/* The nonblocking form, whose move of the pointer stands: later accesses are placed after it before
 * its outcome is known. */
int weft_access_start(int how, weft_file *file, int64_t etypes, weft_buffer data,
                      weft_request **made, int refusal);

/* For this folder alone. */

#define WEFT_NO_END INT64_MAX

/* One rank's read or write, as far as it has come. */
typedef struct weft_access {
    weft_file *file;
    weft_request *request;
    weft_stream stream;
    size_t offset; /* in the view, of what is left */
    size_t left;
    int64_t end; /* of the file, if a collective read has found it, or else WEFT_NO_END */
    int error;   /* the first */

    bool in_slices; /* it is nonblocking, and left to its task */
    weft_task task;

    /* The accesses that come next on the file, or NULL. Each has a part that this one ends. */
    weft_request *next_independent;
    weft_request *next_collective;
} weft_access;

/* Says that so much more has been moved. */
static inline int weft_access_pass(weft_access *access, size_t bytes)
{
    access->offset += bytes;
    access->left -= bytes;
    return weft_stream_pass(&access->stream, bytes);
}

/* Leaves the outcome in the request, ends its last part, and lets the next accesses begin. */
void weft_access_end(weft_access *access);

/* Moves data with this rank's own system calls: the next slice, or else all that is left. Returns
 * whether the access is over, as it is after an error. If not, it may have given the request a
 * part. */
bool weft_access_move(weft_access *access);

/* Start an access of their kind, which ends even if they fail. */
int weft_access_independent(weft_access *access);
int weft_access_collective(weft_access *access);
