#include "base/rank_table.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 16,
    BUCKETS_A_RANK = 4, /* at least, so that few ranks are away from their first bucket */
};

static weft_rank_entry nobody = {.rank = -1};
static weft_rank_entry *no_buckets[] = {&nobody};

void weft_rank_table_start(weft_rank_table *table, size_t record_bytes)
{
    *table = (weft_rank_table){.buckets = no_buckets, .record_bytes = record_bytes};
}

void weft_rank_table_stop(weft_rank_table *table)
{
    for (weft_rank_entry *entry = table->newest, *older; entry; entry = older) {
        older = entry->older;
        free(entry);
    }
    if (table->capacity > 0) {
        free(table->buckets);
    }
    *table = (weft_rank_table){0};
}

/* The bucket that has the rank, or else the empty one where it belongs. */
static weft_rank_entry **bucket_of(const weft_rank_table *table, int rank)
{
    size_t index = weft_rank_table_home(table, rank);
    while (table->buckets[index] != &nobody && table->buckets[index]->rank != rank) {
        index = (index + 1) & (table->capacity - 1);
    }
    return &table->buckets[index];
}

static bool grow(weft_rank_table *table)
{
    const size_t capacity = weft_max(2 * table->capacity, FIRST_CAPACITY);
    weft_rank_entry **buckets =
        reallocarray(table->capacity > 0 ? table->buckets : NULL, capacity, sizeof(void *));
    if (!buckets) {
        return false;
    }
    table->buckets = buckets;
    table->capacity = capacity;
    for (size_t index = 0; index < capacity; index++) {
        buckets[index] = &nobody;
    }
    WEFT_FOR_EACH_RANK(entry, table) {
        *bucket_of(table, entry->rank) = entry;
    }
    return true;
}

void *weft_rank_table_find(const weft_rank_table *table, int rank)
{
    weft_rank_entry *entry = *bucket_of(table, rank);
    return entry == &nobody ? NULL : entry->record;
}

void *weft_rank_table_get(weft_rank_table *table, int rank)
{
    void *record = weft_rank_table_find(table, rank);
    if (record) {
        return record;
    }
    if (BUCKETS_A_RANK * table->count >= table->capacity && !grow(table)) {
        return NULL;
    }
    weft_rank_entry *entry = calloc(1, sizeof *entry + table->record_bytes);
    if (!entry) {
        return NULL;
    }
    entry->rank = rank;
    entry->older = table->newest;
    table->newest = entry;
    table->count++;
    *bucket_of(table, rank) = entry;
    return entry->record;
}
