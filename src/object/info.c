#include "object/info.h"

#include "base/error.h"
#include "base/lock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct weft_info {
    int count;
    char **entries; /* each is a key, its terminator, and the value */
};

static const char *value_of(const char *entry)
{
    return entry + strlen(entry) + 1;
}

/* The key's place, or the count if it is absent. */
static int find(const weft_info *info, const char *key)
{
    int place = 0;
    while (place < info->count && strcmp(info->entries[place], key) != 0) {
        place++;
    }
    return place;
}

/* Replaces the entry at `place`, or adds one there at the end. */
static int store(weft_info *info, int place, const char *key, const char *value)
{
    const size_t bytes = strlen(key) + strlen(value) + 2;
    char *entry = malloc(bytes);
    if (!entry) {
        return weft_fail_memory(bytes);
    }
    stpcpy(stpcpy(entry, key) + 1, value);
    if (place < info->count) {
        free(info->entries[place]);
    } else {
        char **entries = reallocarray(info->entries, place + 1, sizeof *entries);
        if (!entries) {
            free(entry);
            return weft_fail_memory((place + 1) * sizeof *entries);
        }
        info->entries = entries;
        info->count++;
    }
    info->entries[place] = entry;
    return MPI_SUCCESS;
}

int weft_info_new(weft_info **made)
{
    return WEFT_ALLOCATE(*made, 1);
}

int weft_info_dup(const weft_info *info, weft_info **made)
{
    WEFT_TRY(weft_info_new(made));
    int error = MPI_SUCCESS;
    WEFT_HOLD_LASTING_LOCK();
    for (int place = 0; info && place < info->count && !error; place++) {
        error = store(*made, place, info->entries[place], value_of(info->entries[place]));
    }
    return weft_info_deliver(made, error);
}

void weft_info_free(weft_info *info)
{
    if (!info) {
        return;
    }
    for (int place = 0; place < info->count; place++) {
        free(info->entries[place]);
    }
    free(info->entries);
    free(info);
}

int weft_info_deliver(weft_info **made, int error)
{
    if (error) {
        weft_info_free(*made);
        *made = NULL;
    }
    return error;
}

int weft_info_set(weft_info *info, const char *key, const char *value)
{
    WEFT_HOLD_LASTING_LOCK();
    return store(info, find(info, key), key, value);
}

int weft_info_set_number(weft_info *info, const char *key, size_t number)
{
    weft_info_value value;
    snprintf(value, sizeof value, "%zu", number);
    return weft_info_set(info, key, value);
}

bool weft_info_get(const weft_info *info, const char *key, weft_info_value value)
{
    if (!info) {
        return false;
    }
    WEFT_HOLD_LASTING_LOCK();
    const int place = find(info, key);
    const bool found = place < info->count;
    if (found) {
        snprintf(value, sizeof(weft_info_value), "%s", value_of(info->entries[place]));
    }
    return found;
}

bool weft_info_key_at(const weft_info *info, int place, weft_info_key key)
{
    WEFT_HOLD_LASTING_LOCK();
    const bool found = info && place >= 0 && place < info->count;
    if (found) {
        snprintf(key, sizeof(weft_info_key), "%s", info->entries[place]);
    }
    return found;
}

bool weft_info_delete(weft_info *info, const char *key)
{
    WEFT_HOLD_LASTING_LOCK();
    const int place = find(info, key);
    const bool found = place < info->count;
    if (found) {
        char **entry = &info->entries[place];
        free(*entry);
        info->count--;
        memmove(entry, entry + 1, (info->count - place) * sizeof *entry);
    }
    return found;
}

int weft_info_count(const weft_info *info)
{
    WEFT_HOLD_LASTING_LOCK();
    return info ? info->count : 0;
}
