#include "core/handle.h"

#include "core/error.h"

#include <stdlib.h>

weft_handle_table weft_handles;

int weft_handles_start(void)
{
    const uint32_t capacity = 2 * WEFT_PREDEFINED_HANDLES;
    weft_handle_slot *slots = calloc(capacity, sizeof *slots);
    if (!slots) {
        return weft_fail_memory(capacity * sizeof *slots);
    }
    weft_handles = (weft_handle_table){slots, WEFT_PREDEFINED_HANDLES, capacity, 0};
    return MPI_SUCCESS;
}

void weft_handles_stop(void)
{
    free(weft_handles.slots);
    weft_handles = (weft_handle_table){0};
}

void weft_handle_predefine(uintptr_t handle, weft_kind kind, void *object)
{
    weft_handles.slots[handle] = (weft_handle_slot){{object}, (uint32_t)handle, kind};
}

WEFT_APART static int add_free_slot(void)
{
    weft_handle_table *table = &weft_handles;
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

int weft_handle_new(weft_kind kind, void *object, uint32_t *handle)
{
    if (weft_unlikely(weft_handles.first_free == 0)) {
        WEFT_TRY(add_free_slot());
    }
    weft_handle_slot *slot = &weft_handles.slots[weft_handles.first_free];
    weft_handles.first_free = slot->next_free;
    slot->object = object;
    slot->kind = kind;
    *handle = slot->handle;
    return MPI_SUCCESS;
}

void weft_handle_free(uintptr_t handle)
{
    const uint32_t index = handle % WEFT_HANDLE_INDICES;
    weft_handle_slot *slot = &weft_handles.slots[index];
    slot->handle = (slot->handle + WEFT_HANDLE_INDICES) & INT32_MAX;
    slot->kind = WEFT_KIND_NONE;
    slot->next_free = weft_handles.first_free;
    weft_handles.first_free = index;
}
