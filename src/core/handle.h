/* Handles: 31-bit numbers that stand for objects.
 *
 * A handle is an index into one table with a generation above it, so a wrong or freed handle is
 * recognised without following a pointer. The standard ABI's predefined handles are the first
 * indices. Contexts and transfers, which peers name in packets, are handles too. */
#pragma once

#include "core/base.h"

typedef enum {
    WEFT_KIND_NONE,
    WEFT_KIND_COMM,
    WEFT_KIND_DATATYPE,
    WEFT_KIND_OP,
    WEFT_KIND_REQUEST,
    WEFT_KIND_PERSISTENT,
    WEFT_KIND_MESSAGE,
    WEFT_KIND_CONTEXT,
    WEFT_KIND_TRANSFER,
} weft_kind;

enum {
    WEFT_PREDEFINED_HANDLES = 1024,
    WEFT_HANDLE_INDICES = 1 << 24,
};

typedef struct {
    union {
        void *object;
        uint32_t next_free;
    };
    uint32_t handle;
    weft_kind kind;
} weft_handle_slot;

typedef struct {
    weft_handle_slot *slots;
    uint32_t used;
    uint32_t capacity;
    uint32_t first_free; /* 0 if there is none */
} weft_handle_table;

extern weft_handle_table weft_handles;

/* Makes the table, with no predefined handle in use. */
int weft_handles_start(void);
void weft_handles_stop(void);

void weft_handle_predefine(uintptr_t handle, weft_kind kind, void *object);
int weft_handle_new(weft_kind kind, void *object, uint32_t *handle);
void weft_handle_free(uintptr_t handle);

static inline void weft_handle_set(uint32_t handle, void *object)
{
    weft_handles.slots[handle % WEFT_HANDLE_INDICES].object = object;
}

/* The object, or NULL if this is not a live handle of this kind. */
static inline void *weft_handle_object(uintptr_t handle, weft_kind kind)
{
    const uint32_t index = handle % WEFT_HANDLE_INDICES;
    if (weft_unlikely(index >= weft_handles.used)) {
        return NULL;
    }
    const weft_handle_slot *slot = &weft_handles.slots[index];
    return weft_likely(slot->handle == handle && slot->kind == kind) ? slot->object : NULL;
}
