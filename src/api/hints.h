/* What Weft says in info objects: the hints that an object has taken, the kinds of memory that it
 * supports, and MPI_INFO_ENV. */
#pragma once

#include "core/info.h"

/* A key that one kind of object takes. A list of them ends with a key of NULL. */
typedef struct {
    const char *key;
    const char *unless_set; /* or NULL to say nothing */
    bool (*accepts)(const char *value);
} weft_hint;

bool weft_is_boolean(const char *value);

/* Whether every kind in a list such as "system,cuda:device" is supported. */
bool weft_are_memory_kinds(const char *value);

/* Adds to an object's hints, which are NULL while it has none, those of `given` that it takes. */
int weft_hints_take(const weft_hint *known, const weft_info *given, weft_info **held);

/* Makes what the object's get_info call gives, which includes mpi_memory_alloc_kinds. */
int weft_hints_report(const weft_hint *known, const weft_info *held, weft_info **made);

/* MPI_INFO_ENV, which is filled in when it is first asked for. */
int weft_environment_info(weft_info **info);
