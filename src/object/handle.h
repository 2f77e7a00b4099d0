/* Handles: 31-bit numbers that stand for objects.
 *
 * A handle is an index into one table with a generation above it, so a wrong or freed handle is
 * recognised without following a pointer. The standard ABI's predefined handles are the first
 * indices. Transfers, which peers name in packets, are handles too.
 *
 * Objects that exist whether or not the library runs have *lasting* handles, in a second table that
 * any thread may use at any time. Its indices count down from the top, so that the two differ. */
#pragma once

#include "base/base.h"

typedef enum {
    WEFT_KIND_NONE,
    WEFT_KIND_COMM,
    WEFT_KIND_DATATYPE,
    WEFT_KIND_OP,
    WEFT_KIND_REQUEST,
    WEFT_KIND_PERSISTENT,
    WEFT_KIND_MESSAGE,
    WEFT_KIND_GROUP,
    WEFT_KIND_WIN,
    WEFT_KIND_KEYVAL,
    WEFT_KIND_SESSION,
    WEFT_KIND_FILE,
    WEFT_KIND_TRANSFER,
    WEFT_KIND_RMA_OPERATION,
    WEFT_KIND_INFO, /* from here on they are lasting */
    WEFT_KIND_ERRHANDLER,
    WEFT_KIND_CVAR,
    WEFT_KIND_PVAR,
    WEFT_KIND_PVAR_SESSION,
    WEFT_KIND_REGISTRATION,
} weft_kind;

enum {
    /* The standard ABI reserves those below 4096, and the rest are the MPIX_ datatypes, MPI_LB and
     * MPI_UB. */
    WEFT_PREDEFINED_HANDLES = 4100,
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

static inline void *weft_handle_find(const weft_handle_table *table, uintptr_t handle,
                                     weft_kind kind)
{
    const uint32_t index = handle % WEFT_HANDLE_INDICES;
    if (weft_unlikely(index >= table->used)) {
        return NULL;
    }
    const weft_handle_slot *slot = &table->slots[index];
    return weft_likely(slot->handle == handle && slot->kind == kind) ? slot->object : NULL;
}

/* The object, or NULL if this is not a live handle of this kind. */
static inline void *weft_handle_object(uintptr_t handle, weft_kind kind)
{
    return weft_handle_find(&weft_handles, handle, kind);
}

/* Lasting handles, of which none is predefined. */
int weft_lasting_new(weft_kind kind, void *object, uint32_t *handle);
void weft_lasting_free(uintptr_t handle);
void weft_lasting_set(uint32_t handle, void *object);
void *weft_lasting_object(uintptr_t handle, weft_kind kind);

/* Every handle fits an int, so converting one needs no table. */
static inline int weft_handle_toint(const void *handle)
{
    return (int)(intptr_t)handle;
}

static inline void *weft_handle_fromint(int number)
{
    return (void *)(intptr_t)number;
}
