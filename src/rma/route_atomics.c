/* Atomic accesses by the network's atomics, one for each element.
 *
 * A card's atomics are atomic only with its own, and never with a processor's. So whether an
 * element is updated this way may depend on nothing but its part, its type and its address. Then
 * every origin agrees, even the target itself, whatever their operations and counts. */
#include "base/error.h"
#include "datatype/runs.h"
#include "rma/routes.h"

typedef union {
    uint64_t wide;
    uint32_t narrow; /* which leaves the rest zero */
} word;

typedef struct {
    uintptr_t address; /* in the target */
    word given;
    word expected;
    word found;
    bool is_retried; /* by compare-and-swap, since the network lacks the operation */
} element;

bool weft_route_is_for_atomics(const weft_target *target, const weft_update *update)
{
    return target->takes_atomics && update->atomic &&
           update->element->family & (WEFT_FAMILY_C_INTEGER | WEFT_FAMILY_FORTRAN_INTEGER) &&
           (update->element->size == sizeof(uint32_t) || update->element->size == sizeof(uint64_t));
}

bool weft_route_is_aligned(const weft_update *update)
{
    for (weft_run_walk run = weft_buffer_runs(&update->target); weft_next_run(&run);) {
        if (run.start % update->element->size != 0) {
            return false;
        }
    }
    return true;
}

static size_t count_of(const operation *op)
{
    return op->update.target.bytes / op->update.element->size;
}

static void issue(const operation *op, element *one, weft_rdma_operation what, const word *operand)
{
    weft_rdma_atomic(op->endpoint->atomics_rkey, what, one->address, operand, &one->found,
                     op->update.element->size, op->request);
}

/* Returns false if the update would leave the element as it is expected to be. */
static bool combine_expected(const operation *op, element *one)
{
    op->update.reduction.kernel(&one->found, &one->expected, &one->given, 1);
    return one->found.wide != one->expected.wide;
}

static void store_result(operation *op)
{
    const size_t size = op->update.element->size;
    const element *all = op->state;
    char packed[MOST_ATOMICS * sizeof(word)];
    for (size_t i = 0; i < count_of(op); i++) {
        memcpy(packed + i * size, &all[i].found, size);
    }
    const weft_buffer result = weft_bytes(packed, op->update.result.bytes);
    weft_request_set_error(op->request, weft_route_store_result(op, &result));
}

static void retry_or_finish(operation *op)
{
    element *all = op->state;
    for (element *one = all; one < all + count_of(op); one++) {
        one->is_retried &= one->found.wide != one->expected.wide;
        if (one->is_retried) {
            one->expected = one->found;
            one->is_retried = combine_expected(op, one);
        }
        if (one->is_retried) {
            issue(op, one, WEFT_RDMA_COMPARE_AND_SWAP, &one->expected);
            op->next = retry_or_finish;
        }
    }
    if (!op->next && op->update.result.bytes > 0) {
        store_result(op);
    }
}

/* WEFT_RDMA_COMPARE_AND_SWAP if the network has nothing better. */
static weft_rdma_operation counterpart_of(MPI_Op op)
{
    return op == MPI_SUM       ? WEFT_RDMA_ADD
           : op == MPI_REPLACE ? WEFT_RDMA_SWAP
           : op == MPI_BAND    ? WEFT_RDMA_AND
           : op == MPI_BOR     ? WEFT_RDMA_OR
           : op == MPI_BXOR    ? WEFT_RDMA_XOR
                               : WEFT_RDMA_COMPARE_AND_SWAP;
}

static void start_element(const operation *op, element *one, size_t offset)
{
    const weft_update *update = &op->update;
    const size_t size = update->element->size;
    if (offset >= update->data.bytes) {
        issue(op, one, WEFT_RDMA_ADD, &one->given); /* which only reads */
        return;
    }
    weft_buffer_read(&update->data, offset, size, &one->given);
    const weft_rdma_operation what = counterpart_of(update->op->handle);
    if (update->expected) {
        memcpy(&one->expected, update->expected, size);
        one->found = one->given;
        issue(op, one, WEFT_RDMA_COMPARE_AND_SWAP, &one->expected);
    } else if (what == WEFT_RDMA_COMPARE_AND_SWAP) {
        one->is_retried = true;
        combine_expected(op, one); /* The first guess is zero. */
        issue(op, one, what, &one->expected);
    } else {
        issue(op, one, what, &one->given);
    }
}

static int unpack_rkey(weft_endpoint *endpoint)
{
    if (!endpoint->atomics_rkey) {
        endpoint->atomics_rkey = weft_route_unpack_rkey(endpoint, WEFT_REGION_PART, true);
    }
    return endpoint->atomics_rkey
               ? MPI_SUCCESS
               : weft_fail(MPI_ERR_OTHER,
                           "UCX cannot use the key to rank %d's window, which its atomics need. "
                           "Set WEFT_RMA_OFFLOAD=puts to do without them.",
                           endpoint->target->rank);
}

void weft_route_atomics(operation *op)
{
    weft_endpoint *endpoint = op->endpoint;
    weft_request_set_error(op->request, unpack_rkey(endpoint));
    if (op->request->error) { /* perhaps of its staging */
        return;
    }
    const weft_part_record *record =
        weft_directory_record(&endpoint->window->directory, endpoint->target->rank);
    const uintptr_t shift = record->addresses[WEFT_REGION_PART] - endpoint->target->base;
    const size_t size = op->update.element->size;
    element *all = weft_route_make_state(op, count_of(op) * sizeof *all);
    size_t index = 0;
    atomic_thread_fence(memory_order_seq_cst); /* The card comes after this process's copies. */
    for (weft_run_walk run = weft_buffer_runs(&op->update.target); weft_next_run(&run);) {
        for (size_t done = 0; done < run.length; done += size, index++) {
            all[index].address = run.start + done + shift;
            start_element(op, &all[index], index * size);
        }
    }
    op->next = retry_or_finish;
}
