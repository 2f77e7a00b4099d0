#include "p2p/notice.h"

#include "core/lock.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static _Thread_local int notice = -1;

static void describe(char *text, size_t room, const char *noun, int value, int wildcard)
{
    if (value == wildcard) {
        snprintf(text, room, "any %s", noun);
    } else {
        snprintf(text, room, "%s %d", noun, value);
    }
}

void weft_notice_post(const weft_request *awaited)
{
    notice = memfd_create("weft-waiting", MFD_CLOEXEC);
    if (notice < 0) {
        return;
    }
    if (awaited->kind == WEFT_REQUEST_FLUSH || awaited->kind == WEFT_REQUEST_GENERALIZED) {
        dprintf(notice, "rank %d: %s: waiting for %s\n", weft_here.rank, weft_call,
                awaited->kind == WEFT_REQUEST_FLUSH ? "its buffered sends to be received"
                                                    : "MPI_Grequest_complete");
        return;
    }
    if (awaited->kind == WEFT_REQUEST_PARENT || awaited->kind == WEFT_REQUEST_FILE) {
        dprintf(notice, "rank %d: %s: waiting for the other ranks of %s\n", weft_here.rank,
                weft_call, awaited->comm->name);
        return;
    }
    if (awaited->kind == WEFT_REQUEST_RECEIVE && awaited->moved == awaited->length &&
        (awaited->matched || awaited->rank == MPI_PROC_NULL)) {
        dprintf(notice, "rank %d: %s: waiting for its send on %s to be received\n", weft_here.rank,
                weft_call, awaited->comm->name);
        return;
    }
    char rank[32];
    char tag[32];
    describe(rank, sizeof rank, "rank", awaited->rank, MPI_ANY_SOURCE);
    describe(tag, sizeof tag, "tag", awaited->tag, MPI_ANY_TAG);
    dprintf(notice, "rank %d: %s: waiting to %s %s of %s, with %s\n", weft_here.rank, weft_call,
            awaited->kind == WEFT_REQUEST_SEND ? "send to" : "receive from", rank,
            awaited->comm->name, tag);
}

void weft_notice_withdraw(void)
{
    if (notice >= 0) {
        close(notice);
        notice = -1;
    }
}
