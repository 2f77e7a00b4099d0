#include "rma/direct.h"

#include "base/error.h"
#include "p2p/p2p.h"

static bool is_flushed(const void *direct)
{
    return !((const weft_direct *)direct)->flush;
}

int weft_direct_start(weft_direct *direct, const weft_update *update, weft_touch touch,
                      weft_request *parent)
{
    if (weft_access_set_conflicts(&direct->unfinished, touch)) {
        /* What other threads start during the wait has no order with this access. */
        WEFT_TRY(weft_direct_flush(direct));
        WEFT_TRY(weft_wait_for(is_flushed, direct, direct->transfers));
    }
    WEFT_TRY(weft_access_set_add(&direct->unfinished, touch));
    direct->unflushed = true;
    const uintptr_t there = (uintptr_t)weft_dense_address(&update->target, 0);
    const size_t bytes = update->target.bytes;
    if (touch.writes) {
        weft_reach_put(direct->reach, there, weft_dense_address(&update->data, 0), bytes, parent);
    } else {
        weft_reach_get(direct->reach, weft_dense_address(&update->result, 0), there, bytes, parent);
    }
    return MPI_SUCCESS;
}

static void start_held(weft_direct *direct)
{
    for (weft_request *transfer; (transfer = weft_request_at(direct->held.first));) {
        weft_list_remove(&direct->held, &transfer->link);
        weft_request *parent = transfer->parent;
        weft_start_for(parent, transfer);
        weft_request_part_done(parent); /* the part that it was while it was held */
    }
}

static void continue_flush(weft_task *task)
{
    weft_direct *direct = weft_container_of(task, weft_direct, task);
    weft_request *flush = direct->flush;
    if (direct->flushes_again) {
        direct->flushes_again = false;
        direct->unflushed = false;
        weft_reach_flush(direct->reach, flush);
    }
    if (flush->pending > 1) {
        weft_request_suspend(flush, task);
        return;
    }
    if (!direct->unflushed) {
        weft_access_set_clear(&direct->unfinished);
    }
    direct->flush = NULL;
    start_held(direct);
    weft_request_part_done(flush);
}

int weft_direct_flush(weft_direct *direct)
{
    if (!direct->unflushed || weft_access_set_is_empty(&direct->unfinished)) {
        return MPI_SUCCESS;
    }
    direct->flushes_again = true;
    if (!direct->flush) {
        weft_request *transfers = direct->transfers;
        WEFT_TRY(weft_request_new_empty(WEFT_REQUEST_PARENT, transfers->comm, &direct->flush));
        weft_request_adopt(transfers, direct->flush);
        direct->task.resume = continue_flush;
        continue_flush(&direct->task);
    }
    return MPI_SUCCESS;
}

void weft_direct_follow(weft_direct *direct, weft_request *parent, weft_request *transfer)
{
    if (direct->flush) {
        weft_request_adopt(parent, transfer);
        weft_list_append(&direct->held, &transfer->link);
    } else {
        weft_start_for(parent, transfer);
    }
}

void weft_direct_close(const weft_direct *direct)
{
    weft_reach_close(direct->reach);
    weft_access_set_free(&direct->unfinished);
}
