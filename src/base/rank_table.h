/* A record for each rank that has been dealt with, and no memory for the others.
 *
 * A record starts as zeros, and stays where it is until the table is stopped. */
#pragma once

#include "base/base.h"

#include <stdalign.h>

typedef struct weft_rank_entry {
    int rank;
    struct weft_rank_entry *older;
    alignas(max_align_t) char record[];
} weft_rank_entry;

typedef struct {
    weft_rank_entry **buckets; /* An empty one has an entry whose rank is -1. */
    size_t capacity;
    size_t count;
    size_t record_bytes;
    weft_rank_entry *newest;
} weft_rank_table;

/* Starting allocates nothing. Stopping frees the records, and leaves all zeros. A table of all
 * zeros may be stopped or visited, but not searched. */
void weft_rank_table_start(weft_rank_table *table, size_t record_bytes);
void weft_rank_table_stop(weft_rank_table *table);

/* A rank's record, or NULL if it has none. */
void *weft_rank_table_find(const weft_rank_table *table, int rank);

/* A rank's record, which is made if it has none. NULL if there is no memory for that. */
void *weft_rank_table_get(weft_rank_table *table, int rank);

static inline size_t weft_rank_table_home(const weft_rank_table *table, int rank)
{
    const uint32_t hash = (uint32_t)rank * 0x9e3779b9U;
    return (uint64_t)hash * table->capacity >> 32;
}

/* For a hot path: the entry in a rank's first bucket, which is nearly always its own. */
static inline weft_rank_entry *weft_rank_table_guess(const weft_rank_table *table, int rank)
{
    return table->buckets[weft_rank_table_home(table, rank)];
}

/* Visits the entries, the newest first. Those that are added meanwhile are not visited. */
#define WEFT_FOR_EACH_RANK(entry, table) \
    for (weft_rank_entry * (entry) = (table)->newest; (entry); (entry) = (entry)->older)
