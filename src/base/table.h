/* Queues found by envelope in constant time. Entries with one envelope leave oldest first. */
#pragma once

#include "base/base.h"

#include <assert.h>

typedef struct {
    uint32_t context;
    int source;
    int tag;
} weft_envelope;

/* For a table that is keyed by something else. */
static inline weft_envelope weft_envelope_of_number(uint64_t number)
{
    return (weft_envelope){(uint32_t)number, (int)(number >> 32), 0};
}

typedef struct weft_entry {
    weft_envelope envelope;
    struct weft_entry *younger;   /* with the same envelope */
    struct weft_entry *older;     /* or for the oldest, the youngest */
    struct weft_entry *collision; /* kept by the oldest alone */
} weft_entry;

enum {
    WEFT_TABLE_FIRST_BITS = 6
};

typedef struct {
    weft_entry **buckets;
    int bits;
    size_t envelopes;
    weft_entry *first_buckets[1 << WEFT_TABLE_FIRST_BITS];
} weft_table;

void weft_table_start(weft_table *table);

/* Hands each remaining entry to `dispose`, unless that is NULL. */
void weft_table_stop(weft_table *table, void (*dispose)(weft_entry *));

/* Doubles the buckets. If there is no memory for that, the table only gets slower. */
void weft_table_grow(weft_table *table);

/* The place that holds the oldest entry with this envelope, or else NULL. */
static inline weft_entry **weft_table_find(const weft_table *table, weft_envelope envelope)
{
    const uint64_t hash = (uint32_t)envelope.tag * 0x9e3779b97f4a7c15U +
                          (uint32_t)envelope.source * 0xc2b2ae3d27d4eb4fU +
                          envelope.context * 0xd6e8feb86659fd93U;
    weft_entry **place = &table->buckets[hash >> (64 - table->bits)];
    while (*place && ((*place)->envelope.tag != envelope.tag ||
                      (*place)->envelope.source != envelope.source ||
                      (*place)->envelope.context != envelope.context)) {
        place = &(*place)->collision;
    }
    return place;
}

static inline void weft_table_add(weft_table *table, weft_entry *entry)
{
    weft_entry **place = weft_table_find(table, entry->envelope);
    weft_entry *oldest = *place;
    entry->younger = NULL;
    if (oldest) {
        entry->older = oldest->older;
        entry->older->younger = entry;
        oldest->older = entry;
        return;
    }
    entry->older = entry;
    entry->collision = NULL;
    *place = entry;
    if (weft_unlikely(++table->envelopes >> table->bits)) {
        weft_table_grow(table);
    }
}

/* Removes the entry at a place that weft_table_find has just given. */
static inline weft_entry *weft_table_take(weft_table *table, weft_entry **place)
{
    weft_entry *oldest = *place;
    if (oldest->younger) {
        oldest->younger->older = oldest->older;
        oldest->younger->collision = oldest->collision;
        *place = oldest->younger;
    } else {
        *place = oldest->collision;
        table->envelopes--;
    }
    return oldest;
}

/* Removes an entry from anywhere in its queue. */
static inline void weft_table_remove(weft_table *table, weft_entry *entry)
{
    weft_entry **place = weft_table_find(table, entry->envelope);
    if (*place == entry) {
        weft_table_take(table, place);
        return;
    }
    assert(*place);
    entry->older->younger = entry->younger;
    (entry->younger ? entry->younger : *place)->older = entry->older;
}
