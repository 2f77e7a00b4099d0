/* The origin's side of the fast lock (fast_lock.h). Each function is one step of an operation. */
#include "base/error.h"
#include "rma/routes.h"

/* What an operation reads and writes by RDMA. */
typedef struct {
    weft_fast_lock seen;
    uint64_t added;
    uint64_t before; /* the sum that it was added to */
    uint8_t flag;
} remote_state;

static bool is_exclusive(const operation *op)
{
    return op->endpoint->exclusive;
}

static bool uses_atomics(const operation *op)
{
    return op->endpoint->window->locks_by == WEFT_RDMA_ATOMICS;
}

static uintptr_t remote_address(const operation *op, size_t offset)
{
    const weft_endpoint *endpoint = op->endpoint;
    return weft_directory_record(&endpoint->window->directory, endpoint->target->rank)
               ->addresses[WEFT_REGION_LOCK] +
           offset;
}

/* Announces this origin, or withdraws it. That has taken effect when the step is over. */
static void set_announced(operation *op, bool announced)
{
    weft_endpoint *endpoint = op->endpoint;
    const uint64_t announcement = weft_announcement(is_exclusive(op));
    const uint64_t added = announced ? announcement : -announcement;
    endpoint->announced = announced;
    if (endpoint->target->fast_lock) {
        atomic_fetch_add(&endpoint->target->fast_lock->by_processor, added);
        return;
    }
    remote_state *state = op->state;
    if (uses_atomics(op)) {
        state->added = added;
        weft_rdma_atomic(endpoint->lock_rkey, WEFT_RDMA_ADD,
                         remote_address(op, offsetof(weft_fast_lock, by_card)), &state->added,
                         &state->before, sizeof added, op->request);
        return;
    }
    const size_t offset = offsetof(weft_fast_lock, by_put) + endpoint->window->comm->rank;
    state->flag = announced ? weft_holders_of_kind(is_exclusive(op)) : WEFT_HELD_BY_NONE;
    weft_rdma_put(endpoint->lock_rkey, remote_address(op, offset), &state->flag, sizeof state->flag,
                  op->request);
    weft_rdma_flush(endpoint->lock_rkey, op->request);
}

/* Whether the lock admits this origin, as it was when it was looked at. */
static bool is_admitted(const operation *op)
{
    const weft_endpoint *endpoint = op->endpoint;
    const int flags = weft_window_lock_flags(endpoint->window);
    if (endpoint->target->fast_lock) {
        const uint64_t own = endpoint->announced ? weft_announcement(is_exclusive(op)) : 0;
        return weft_fast_lock_admits(endpoint->target->fast_lock, flags, own, is_exclusive(op));
    }
    remote_state *state = op->state;
    if (endpoint->announced && uses_atomics(op)) {
        state->seen.by_card = state->before;
    } else if (endpoint->announced) {
        state->seen.by_put[endpoint->window->comm->rank] = WEFT_HELD_BY_NONE;
    }
    return weft_fast_lock_admits(&state->seen, flags, 0, is_exclusive(op));
}

static void announce(operation *op);

static void decide(operation *op)
{
    weft_endpoint *endpoint = op->endpoint;
    endpoint->contended = !is_admitted(op);
    if (!endpoint->contended) {
        op->next = endpoint->announced ? NULL : announce;
        return;
    }
    if (endpoint->announced) {
        set_announced(op, false);
    }
    op->next = weft_route_request_lock;
}

static void look(operation *op)
{
    const weft_endpoint *endpoint = op->endpoint;
    if (!endpoint->target->fast_lock) {
        const size_t bytes =
            offsetof(weft_fast_lock, by_put) + weft_window_lock_flags(endpoint->window);
        weft_rdma_get(endpoint->lock_rkey, remote_address(op, 0),
                      &((remote_state *)op->state)->seen, bytes, op->request);
    }
    op->next = decide;
}

static void announce(operation *op)
{
    set_announced(op, true);
    op->next = look;
}

static void withdraw(operation *op)
{
    set_announced(op, false);
    const weft_fast_lock *lock = op->endpoint->target->fast_lock;
    if (lock && weft_fast_lock_is_awaited(lock, is_exclusive(op))) {
        weft_route_send(op, WEFT_AM_RMA_FLUSH, NULL, true);
    }
}

void weft_route_fast_lock(operation *op)
{
    weft_endpoint *endpoint = op->endpoint;
    if (!endpoint->target->fast_lock) {
        weft_route_make_state(op, sizeof(remote_state));
    }
    if (op->opcode == WEFT_AM_RMA_UNLOCK) {
        withdraw(op);
        return;
    }
    endpoint->exclusive = op->opcode == WEFT_AM_RMA_LOCK_EXCLUSIVE;
    /* An announcement that fails delays those who wait, so where one is likely to, it looks first.
     */
    op->next = endpoint->contended || endpoint->target->fast_lock ? look : announce;
}
