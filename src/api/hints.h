/* The hints that an object takes and reports, and the kinds of memory that are among them. */
#pragma once

#include "object/info.h"

/* A key that one kind of object takes. A list of them ends with a key of NULL. */
typedef struct {
    const char *key;
    const char *unless_set; /* or NULL to say nothing */
    bool (*accepts)(const char *value);
} weft_hint;

bool weft_is_boolean(const char *value);

/* Whether every kind in a list such as "system,cuda:device" is supported. */
bool weft_are_memory_kinds(const char *value);

/* Lists all of those as mpi_memory_alloc_kinds. */
int weft_add_memory_kinds(weft_info *info);

/* Adds to an object's hints, which are NULL while it has none, those of `given` that it takes. */
int weft_hints_take(const weft_hint *known, const weft_info *given, weft_info **held);

/* Makes what the object's get_info call gives, which includes mpi_memory_alloc_kinds. */
int weft_hints_report(const weft_hint *known, const weft_info *held, weft_info **made);
