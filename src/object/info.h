/* Info objects: keys with values, in the order in which the keys were first set.
 *
 * Any thread may use one at any time, so what is read is copied out. Where an object is only read,
 * NULL is an empty one. */
#pragma once

#include "base/base.h"

typedef struct weft_info weft_info;

/* The standard's limits count a key's terminator, and are unclear about a value's. */
typedef char weft_info_key[MPI_MAX_INFO_KEY];
typedef char weft_info_value[MPI_MAX_INFO_VAL + 1];

int weft_info_new(weft_info **made);
int weft_info_dup(const weft_info *info, weft_info **made);
void weft_info_free(weft_info *info);

/* Ends the making of an object: if there was an error, frees it and leaves NULL. */
int weft_info_deliver(weft_info **made, int error);

/* The key and the value must be within the limits. */
int weft_info_set(weft_info *info, const char *key, const char *value);
int weft_info_set_number(weft_info *info, const char *key, size_t number);

/* Getting and deleting return whether there is such a key. */
bool weft_info_get(const weft_info *info, const char *key, weft_info_value value);
bool weft_info_key_at(const weft_info *info, int n, weft_info_key key);
bool weft_info_delete(weft_info *info, const char *key);

int weft_info_count(const weft_info *info);
