/* Direct accesses: the puts and gets to one target that UCX's remote memory access does by itself.
 *
 * UCX promises no order among them, nor between them and messages, except across a flush or a
 * fence. Its fence does not serve: with the protocols that UCX 1.22 uses by default, that is a
 * blocking flush of the whole worker. So this keeps the set of the accesses that may be
 * unfinished, and flushes the one endpoint before anything that must not overtake them. */
#pragma once

#include "rma/access_set.h"

/* All zeros is a target that cannot be reached directly. */
typedef struct {
    weft_task task;
    weft_reach *reach;
    weft_request *transfers; /* the line's, of which a flush is a part */
    weft_access_set unfinished;
    bool unflushed; /* an access has been started since UCX's last flush began */

    weft_request *flush; /* NULL unless one is under way */
    bool flushes_again;  /* UCX is to start another flush before that request ends */
    weft_list held;      /* sends and receives that start when it ends */
} weft_direct;

static inline bool weft_direct_can_do(const weft_direct *direct, const weft_update *update)
{
    const weft_buffer *own = update->data.bytes > 0 ? &update->data : &update->result;
    return direct->reach && !update->atomic && weft_is_plain_memory(own) &&
           weft_is_plain_memory(&update->target);
}

/* Starts an access as a part of `parent`. If it conflicts with an unfinished one, this first waits
 * for a flush, which on RDMA needs nothing of the target. */
int weft_direct_start(weft_direct *direct, const weft_update *update, weft_touch touch,
                      weft_request *parent);

/* Starts a flush, unless no access is unfinished. It ends when all are done on both sides. */
int weft_direct_flush(weft_direct *direct);

/* Starts a new send or receive as a part of `parent`, once no flush is under way. They start in the
 * order in which they are given. */
void weft_direct_follow(weft_direct *direct, weft_request *parent, weft_request *transfer);

void weft_direct_close(const weft_direct *direct);
