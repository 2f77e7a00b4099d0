/* A set of environment variables, in the form that execve takes. */
#pragma once

#include "base/base.h"

/* Zeroed, it is empty. It owns its entries. */
typedef struct {
    char **entries; /* "NAME=VALUE" and then NULL; itself NULL while there are none */
    size_t count;
} environment;

/* Adds a variable, or replaces the one of that name. */
void environment_put(environment *variables, const char *entry);
void environment_set(environment *variables, const char *name, const char *value);

/* Puts each of `entries`, which is NULL or ends with NULL. */
void environment_merge(environment *variables, char *const *entries);

/* The variable's value, or NULL. */
const char *environment_get(const environment *variables, const char *name);

/* Adds those of this process's variables that are in a list such as "A,B", which may be NULL. */
void environment_take_listed(environment *variables, const char *names);

/* Whether a "NAME=VALUE" has one of these beginnings. */
bool environment_entry_begins(const char *entry, const char *const *beginnings, size_t count);

void environment_free(environment *variables);
