/* The keys of attributes, with their callbacks. */
#pragma once

#include "api/fortran/fortran.h"
#include "object/handle.h"

typedef struct weft_keyval weft_keyval;

/* How the callbacks of one language and kind of object are called. The handle is in the program's
 * ABI. */
typedef struct weft_keyval_calls {
    int (*copy)(const weft_keyval *key, void *handle, void *value, void **copy, int *keep);
    int (*delete)(const weft_keyval *key, void *handle, void *value);
} weft_keyval_calls;

struct weft_keyval {
    weft_kind kind; /* of the objects that it is for */
    const weft_keyval_calls *calls;
    void (*copy)(void); /* either may be the standard's NULL_ or DUP_ constant */
    void (*delete)(void);
    void *extra_state;
    weft_value_form form; /* of the values that its callbacks make */

    uint32_t handle;
    int number; /* the handle, in the program's ABI */
    bool freed; /* by the program; it lasts as long as any attribute has it */
    size_t references;
};

/* Its callbacks are C's, until Fortran claims it. */
int weft_keyval_new(weft_kind kind, void (*copy)(void), void (*delete)(void), int *number,
                    void *extra_state);
int weft_check_keyval(weft_kind kind, int number, weft_keyval **key);

/* Freeing ends the program's reference to a key, and releasing ends an attribute's. */
int weft_keyval_free(weft_kind kind, int *number);
void weft_keyval_release(weft_keyval *key);
