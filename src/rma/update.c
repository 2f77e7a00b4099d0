#include "rma/update.h"

#include "base/error.h"
#include "buffer/scratch.h"
#include "transport/transport.h"

#include <sched.h>

enum {
    SPINS = 256
};

int weft_update_prepare(weft_update *update)
{
    update->reduction.kernel = NULL;
    const bool reduces = update->op->handle != MPI_REPLACE && update->op->handle != MPI_NO_OP;
    /* The standard has no arithmetic on MPI_BYTE, but MPICH and Open MPI accumulate it. */
    const weft_datatype *type = update->element->family == WEFT_FAMILY_BYTE
                                    ? weft_datatype_predefined(MPI_UINT8_T)
                                    : update->element;
    return reduces ? weft_reduction_of(update->op, type, &update->reduction) : MPI_SUCCESS;
}

static weft_buffer part_of(weft_buffer whole, size_t offset, size_t bytes)
{
    return weft_slice(whole, weft_min(offset, whole.bytes), bytes);
}

weft_update weft_update_slice(const weft_update *whole, size_t offset, size_t bytes)
{
    weft_update part = *whole;
    part.target = part_of(whole->target, offset, bytes);
    part.data = part_of(whole->data, offset, bytes);
    part.result = part_of(whole->result, offset, bytes);
    return part;
}

size_t weft_update_piece(const weft_update *update)
{
    return update->atomic ? WEFT_UPDATE_PIECE - WEFT_UPDATE_PIECE % update->element->size
                          : update->target.bytes;
}

/* One element, by one instruction */

/* The memory orders are the strongest, as they cost nothing more beside a locked instruction. */
#define DEFINE_INSTRUCTION(name, word)                                                      \
    static void name(const weft_update *update, void *address, bool adds)                   \
    {                                                                                       \
        typedef word value;                                                                 \
        _Atomic value *place = address;                                                     \
        value given = 0;                                                                    \
        value old = 0;                                                                      \
        weft_buffer_read(&update->data, 0, update->data.bytes ? sizeof given : 0, &given);  \
        if (update->data.bytes == 0) {                                                      \
            old = atomic_load(place);                                                       \
        } else if (adds) {                                                                  \
            old = atomic_fetch_add(place, given);                                           \
        } else if (update->expected) {                                                      \
            memcpy(&old, update->expected, sizeof old);                                     \
            atomic_compare_exchange_strong(place, &old, given);                             \
        } else if (!update->reduction.kernel) {                                             \
            old = atomic_exchange(place, given);                                            \
        } else {                                                                            \
            value combined;                                                                 \
            old = atomic_load(place);                                                       \
            do {                                                                            \
                update->reduction.kernel(&combined, &old, &given, 1);                       \
            } while (!atomic_compare_exchange_weak(place, &old, combined));                 \
        }                                                                                   \
        weft_buffer_write(&update->result, 0, update->result.bytes ? sizeof old : 0, &old); \
    }

DEFINE_INSTRUCTION(instruct_8, uint8_t)
DEFINE_INSTRUCTION(instruct_16, uint16_t)
DEFINE_INSTRUCTION(instruct_32, uint32_t)
DEFINE_INSTRUCTION(instruct_64, uint64_t)

static bool suits_instruction(const weft_update *update)
{
    const size_t bytes = update->target.bytes;
    return bytes == update->element->size && bytes <= sizeof(uint64_t) && update->element->dense &&
           update->target.type->dense &&
           ((uintptr_t)weft_dense_address(&update->target, 0) & (bytes - 1)) == 0;
}

__attribute__((always_inline)) static inline void instruct(const weft_update *update)
{
    void *address = weft_dense_address(&update->target, 0);
    const bool adds =
        update->op->handle == MPI_SUM &&
        update->element->family & (WEFT_FAMILY_C_INTEGER | WEFT_FAMILY_FORTRAN_INTEGER);
    switch (update->target.bytes) {
    case sizeof(uint64_t):
        instruct_64(update, address, adds);
        break;
    case sizeof(uint32_t):
        instruct_32(update, address, adds);
        break;
    case sizeof(uint16_t):
        instruct_16(update, address, adds);
        break;
    default:
        instruct_8(update, address, adds);
    }
}

/* Returns false if a long update is in the way. The stores here and the exchange in `hold` each
 * come before their side's loads, so at least one side sees the other. */
static bool try_instruction(const weft_update *update, const weft_update_locks *locks,
                            weft_update_lock *lock)
{
    if (weft_unlikely(!lock)) {
        instruct(update); /* The program may be watching the word while a handler runs. */
        return true;
    }
    if (!atomic_load(&lock->atomics_used)) {
        atomic_store(&lock->atomics_used, true);
    }
    atomic_store(&locks->own->atomic_target, (int)(lock - locks->all) + 1);
    const bool free = !atomic_load(&lock->held);
    if (free) {
        instruct(update);
    }
    atomic_store_explicit(&locks->own->atomic_target, 0, memory_order_release);
    return free;
}

/* Any number of elements */

int weft_back_off(unsigned *turns)
{
    if (++*turns <= SPINS) {
        return MPI_SUCCESS;
    }
    sched_yield();
    return weft_transport_check();
}

static int hold(const weft_update_locks *locks, weft_update_lock *lock)
{
    unsigned turns = 0;
    while (atomic_load_explicit(&lock->held, memory_order_relaxed) ||
           atomic_exchange(&lock->held, true)) {
        WEFT_TRY(weft_back_off(&turns));
    }
    for (int i = 0; i < locks->count && atomic_load(&lock->atomics_used); i++) {
        while (atomic_load(&locks->all[i].atomic_target) == lock - locks->all + 1) {
            WEFT_TRY(weft_back_off(&turns));
        }
    }
    return MPI_SUCCESS;
}

/* Gives a buffer as an array of elements: itself if it is one, and otherwise a copy. */
static int as_array(weft_scratch **scratch, const weft_buffer *buffer, weft_datatype *element,
                    weft_buffer *array)
{
    *array = weft_buffer_of(weft_dense_address(buffer, 0), buffer->bytes, element);
    if (weft_is_array(buffer, element)) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(weft_scratch_new(scratch, array, array));
    return weft_buffer_copy(array, buffer);
}

static int reduce_piece(weft_scratch **scratch, const weft_update *piece)
{
    const weft_buffer changed = weft_slice(piece->target, 0, piece->data.bytes);
    weft_buffer old;
    weft_buffer given;
    WEFT_TRY(as_array(scratch, &changed, piece->element, &old));
    WEFT_TRY(as_array(scratch, &piece->data, piece->element, &given));
    WEFT_TRY(weft_buffer_reduce(&piece->reduction, &old, &old, &given));
    return weft_is_array(&changed, piece->element) ? MPI_SUCCESS : weft_buffer_copy(&changed, &old);
}

static int reduce(const weft_update *update)
{
    const size_t step =
        weft_update_has_arrays(update) ? update->data.bytes : weft_update_piece(update);
    int error = MPI_SUCCESS;
    for (size_t done = 0; !error && done < update->data.bytes; done += step) {
        const weft_update piece = weft_update_slice(update, done, step);
        weft_scratch *scratch = NULL;
        error = reduce_piece(&scratch, &piece);
        weft_scratch_free(scratch);
    }
    return error;
}

static bool is_as_expected(const weft_update *update)
{
    const weft_buffer *target = &update->target;
    return memcmp(weft_dense_address(target, 0), update->expected, target->bytes) == 0;
}

static int update_alone(const weft_update *update)
{
    const bool changes = update->expected ? is_as_expected(update) : update->data.bytes > 0;
    WEFT_TRY(update->result.bytes ? weft_buffer_copy(&update->result, &update->target)
                                  : MPI_SUCCESS);
    if (!changes) {
        return MPI_SUCCESS;
    }
    return update->reduction.kernel ? reduce(update)
                                    : weft_buffer_copy(&update->target, &update->data);
}

/* It takes a copy, so that the caller's can stay in registers. */
WEFT_NOINLINE static int update_under_lock(weft_update update, const weft_update_locks *locks,
                                           weft_update_lock *lock)
{
    if (!lock) {
        return update_alone(&update);
    }
    WEFT_TRY(hold(locks, lock));
    const int error = update_alone(&update);
    atomic_store(&lock->held, false); /* after the stores above, and before any later load */
    return error;
}

int weft_update_atomically(const weft_update *update, const weft_update_locks *locks,
                           weft_update_lock *lock)
{
    const bool done = suits_instruction(update) && try_instruction(update, locks, lock);
    return done ? MPI_SUCCESS : update_under_lock(*update, locks, lock);
}
