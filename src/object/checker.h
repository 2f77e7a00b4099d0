/* Where the folders below src/check call it. Use `weft_checker` only if weft_checking(). */
#pragma once

#include "base/settings.h"
#include "object/communicator.h"

struct weft_request;
struct weft_buffer;
struct weft_reduction;

/* Applies a user's operation to `count` elements in the host's memory. */
typedef void weft_user_call(const struct weft_reduction *reduction, const struct weft_buffer *in,
                            const struct weft_buffer *inout, size_t count);

typedef struct {
    /* The library starts, and stops once no message is under way. `job` is for the checks alone.
     * What is left is reported `among` some ranks, or with NULL for the whole job. */
    void (*start)(weft_comm *job);
    int (*stop)(weft_comm *among);

    /* Starts a send of the program's. Its buffer may be a packed copy of `data`. */
    void (*send)(struct weft_request *send, const struct weft_buffer *data);

    /* A receive has matched an RTS, and has the message's rank, tag and length. */
    void (*matched)(const struct weft_request *receive, uint32_t transfer);

    /* After weft_idle_look, when nothing has moved for so many nanoseconds. */
    void (*idle)(int64_t nanoseconds);

    /* Now and then, while a thread sleeps or tests in vain. */
    void (*linger)(void);

    /* Does what `call` would. */
    void (*operate)(weft_user_call *call, const struct weft_reduction *reduction,
                    const struct weft_buffer *in, const struct weft_buffer *inout, size_t count);
} weft_checker_hooks;

extern weft_checker_hooks weft_checker;

static inline bool weft_checking(void)
{
    return weft_unlikely(weft_settings.check);
}
