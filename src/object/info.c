/* A search tree finds a key's entry, and an array of places keeps the entries in order. Deleting
 * leaves a place empty, so the places also form a Fenwick tree that finds the nth key. */
#include "object/info.h"

#include "base/error.h"
#include "base/lock.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *key; /* first, so that a pointer to a key finds the entry */
    char *value;
    size_t place;
    char text[]; /* the key */
} entry;

typedef struct {
    entry *entry; /* or NULL */
    int keys;     /* in the `span_of` places that end with this one */
} place;

struct weft_info {
    void *tree;
    place *places; /* numbered from 1 to `last` */
    size_t last;
    size_t capacity;
    int count;
};

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static entry *find(const weft_info *info, const char *key)
{
    entry *const *found = tfind(&key, &info->tree, compare_keys);
    return found ? *found : NULL;
}

static void free_entry(void *gone)
{
    free(((entry *)gone)->value);
    free(gone);
}

/* The lowest bit that is set. */
static size_t span_of(size_t number)
{
    return number & -number;
}

static void append(weft_info *info, entry *added)
{
    const size_t number = added->place = ++info->last;
    int keys = 1;
    for (size_t back = 1; back < span_of(number); back *= 2) {
        keys += info->places[number - back].keys;
    }
    info->places[number] = (place){added, keys};
}

/* Makes sure of a place after the last. A full array gives way to one without empty places. */
static int make_room(weft_info *info)
{
    if (info->last + 1 < info->capacity) {
        return MPI_SUCCESS;
    }
    const size_t capacity = 2 * (size_t)info->count + 4;
    place *places;
    WEFT_TRY(WEFT_ALLOCATE(places, capacity));
    const weft_info old = *info;
    info->places = places;
    info->capacity = capacity;
    info->last = 0;
    for (size_t number = 1; number <= old.last; number++) {
        if (old.places[number].entry) {
            append(info, old.places[number].entry);
        }
    }
    free(old.places);
    return MPI_SUCCESS;
}

/* Adds an entry that has no value yet. */
static int add(weft_info *info, const char *key, entry **made)
{
    WEFT_TRY(make_room(info));
    const size_t bytes = sizeof(entry) + strlen(key) + 1;
    entry *added = malloc(bytes);
    if (added) {
        *added = (entry){.key = added->text};
        stpcpy(added->text, key);
    }
    if (!added || !tsearch(added, &info->tree, compare_keys)) {
        free(added);
        return weft_fail_memory(bytes);
    }
    append(info, added);
    info->count++;
    *made = added;
    return MPI_SUCCESS;
}

static int store(weft_info *info, const char *key, const char *value)
{
    char *copy = strdup(value);
    if (!copy) {
        return weft_fail_memory(strlen(value) + 1);
    }
    entry *found = find(info, key);
    const int error = found ? MPI_SUCCESS : add(info, key, &found);
    if (error) {
        free(copy);
        return error;
    }
    free(found->value);
    found->value = copy;
    return MPI_SUCCESS;
}

/* The entry that has `earlier` keys before it, of which there must be one. */
static const entry *entry_after(const weft_info *info, int earlier)
{
    size_t passed = 0;
    for (size_t span = (size_t)1 << (63 - __builtin_clzll(info->last)); span > 0; span /= 2) {
        if (passed + span <= info->last && info->places[passed + span].keys <= earlier) {
            passed += span;
            earlier -= info->places[passed].keys;
        }
    }
    return info->places[passed + 1].entry;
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
    for (size_t number = 1; info && number <= info->last && !error; number++) {
        const entry *original = info->places[number].entry;
        error = original ? store(*made, original->key, original->value) : MPI_SUCCESS;
    }
    return weft_info_deliver(made, error);
}

void weft_info_free(weft_info *info)
{
    if (!info) {
        return;
    }
    tdestroy(info->tree, free_entry);
    free(info->places);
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
    return store(info, key, value);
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
    const entry *found = find(info, key);
    if (found) {
        snprintf(value, sizeof(weft_info_value), "%s", found->value);
    }
    return found != NULL;
}

bool weft_info_key_at(const weft_info *info, int n, weft_info_key key)
{
    WEFT_HOLD_LASTING_LOCK();
    const bool found = info && n >= 0 && n < info->count;
    if (found) {
        snprintf(key, sizeof(weft_info_key), "%s", entry_after(info, n)->key);
    }
    return found;
}

bool weft_info_delete(weft_info *info, const char *key)
{
    WEFT_HOLD_LASTING_LOCK();
    entry *gone = find(info, key);
    if (!gone) {
        return false;
    }
    info->places[gone->place].entry = NULL;
    for (size_t number = gone->place; number <= info->last; number += span_of(number)) {
        info->places[number].keys--;
    }
    info->count--;
    tdelete(gone, &info->tree, compare_keys);
    free_entry(gone);
    return true;
}

int weft_info_count(const weft_info *info)
{
    WEFT_HOLD_LASTING_LOCK();
    return info ? info->count : 0;
}
