/* The error classes, codes and strings that a program adds. Their numbers lie above
 * MPI_ERR_LASTCODE, and any thread may use them at any time. */
#pragma once

#include "base/base.h"

enum {
    WEFT_LAST_ADDED_ERROR = (1 << 30) - 1
};

/* Whether a number is among those that a program may be given. */
static inline bool weft_is_added_error(int code)
{
    return code > MPI_ERR_LASTCODE && code <= WEFT_LAST_ADDED_ERROR;
}

/* The largest class, for MPI_LASTUSEDCODE. */
extern int weft_last_error_class;

int weft_error_add_class(int *error_class);
int weft_error_add_code(int error_class, int *code);
int weft_error_add_string(int code, const char *text);

/* A string must go before its code, and codes before their class. */
int weft_error_remove_class(int error_class);
int weft_error_remove_code(int code);
int weft_error_remove_string(int code);

/* The class of an added class or code, or else -1. */
int weft_added_error_class(int code);

/* Its string, which lasts until it is replaced or removed, or else "". */
const char *weft_added_error_string(int code);
