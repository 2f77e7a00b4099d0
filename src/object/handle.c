#include "object/handle.h"

#include "base/error.h"
#include "base/lock.h"

#include <stdlib.h>

weft_handle_table weft_handles;
static weft_handle_table lasting;

/* Makes a table whose first `reserved` indices are never handed out. */
static int start(weft_handle_table *table, uint32_t reserved)
{
    WEFT_TRY(WEFT_ALLOCATE(table->slots, 2 * reserved));
    table->used = reserved;
    table->capacity = 2 * reserved;
    return MPI_SUCCESS;
}

static void stop(weft_handle_table *table)
{
    free(table->slots);
    *table = (weft_handle_table){0};
}

int weft_handles_start(void)
{
    return start(&weft_handles, WEFT_PREDEFINED_HANDLES);
}

void weft_handles_stop(void)
{
    stop(&weft_handles);
}

void weft_handle_predefine(uintptr_t handle, weft_kind kind, void *object)
{
    weft_handles.slots[handle] = (weft_handle_slot){{object}, (uint32_t)handle, kind};
}

WEFT_NOINLINE static int add_free_slot(weft_handle_table *table)
{
    if (table->used == WEFT_HANDLE_INDICES) {
        return weft_fail(MPI_ERR_NO_MEM,
                         "this process holds %d handles, which is the limit. Complete its "
                         "requests, and free the objects that it has finished with.",
                         WEFT_HANDLE_INDICES);
    }
    if (table->used == table->capacity) {
        const size_t bytes = 2 * sizeof *table->slots * table->capacity;
        weft_handle_slot *slots = realloc(table->slots, bytes);
        if (!slots) {
            return weft_fail_memory(bytes);
        }
        table->slots = slots;
        table->capacity *= 2;
    }
    table->slots[table->used] = (weft_handle_slot){.next_free = 0, .handle = table->used};
    table->first_free = table->used++;
    return MPI_SUCCESS;
}

static inline int take_slot(weft_handle_table *table, weft_kind kind, void *object,
                            uint32_t *handle)
{
    if (weft_unlikely(table->first_free == 0)) {
        WEFT_TRY(add_free_slot(table));
    }
    weft_handle_slot *slot = &table->slots[table->first_free];
    table->first_free = slot->next_free;
    slot->object = object;
    slot->kind = kind;
    *handle = slot->handle;
    return MPI_SUCCESS;
}

static inline void free_slot(weft_handle_table *table, uintptr_t handle)
{
    const uint32_t index = handle % WEFT_HANDLE_INDICES;
    weft_handle_slot *slot = &table->slots[index];
    slot->handle = (slot->handle + WEFT_HANDLE_INDICES) & INT32_MAX;
    slot->kind = WEFT_KIND_NONE;
    slot->next_free = table->first_free;
    table->first_free = index;
}

int weft_handle_new(weft_kind kind, void *object, uint32_t *handle)
{
    return take_slot(&weft_handles, kind, object, handle);
}

void weft_handle_free(uintptr_t handle)
{
    free_slot(&weft_handles, handle);
}

/* Turns a lasting handle into its table's number for it, and back. */
static uintptr_t mirror(uintptr_t handle)
{
    return handle ^ (WEFT_HANDLE_INDICES - 1);
}

int weft_lasting_new(weft_kind kind, void *object, uint32_t *handle)
{
    WEFT_HOLD_LASTING_LOCK();
    WEFT_TRY(lasting.slots ? MPI_SUCCESS : start(&lasting, 1));
    WEFT_TRY(take_slot(&lasting, kind, object, handle));
    *handle = mirror(*handle);
    return MPI_SUCCESS;
}

void weft_lasting_free(uintptr_t handle)
{
    WEFT_HOLD_LASTING_LOCK();
    free_slot(&lasting, mirror(handle));
}

void weft_lasting_set(uint32_t handle, void *object)
{
    WEFT_HOLD_LASTING_LOCK();
    lasting.slots[mirror(handle) % WEFT_HANDLE_INDICES].object = object;
}

void *weft_lasting_object(uintptr_t handle, weft_kind kind)
{
    WEFT_HOLD_LASTING_LOCK();
    return weft_handle_find(&lasting, mirror(handle), kind);
}

WEFT_AT_UNLOAD static void stop_lasting(void)
{
    WEFT_HOLD_LASTING_LOCK();
    stop(&lasting);
}
