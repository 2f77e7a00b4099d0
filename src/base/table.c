#include "base/table.h"

#include <stdlib.h>

void weft_table_start(weft_table *table)
{
    *table = (weft_table){.buckets = table->first_buckets, .bits = WEFT_TABLE_FIRST_BITS};
}

void weft_table_stop(weft_table *table, void (*dispose)(weft_entry *))
{
    for (size_t i = 0; dispose && i < (size_t)1 << table->bits; i++) {
        while (table->buckets[i]) {
            dispose(weft_table_take(table, &table->buckets[i]));
        }
    }
    if (table->buckets != table->first_buckets) {
        free(table->buckets);
    }
}

WEFT_NOINLINE void weft_table_grow(weft_table *table)
{
    const size_t old_count = (size_t)1 << table->bits;
    weft_entry **old = table->buckets;
    weft_entry **buckets = calloc(2 * old_count, sizeof *buckets);
    if (!buckets) {
        return;
    }
    table->buckets = buckets;
    table->bits++;
    for (size_t i = 0; i < old_count; i++) {
        while (old[i]) {
            weft_entry *oldest = old[i];
            old[i] = oldest->collision;
            oldest->collision = NULL;
            *weft_table_find(table, oldest->envelope) = oldest;
        }
    }
    if (old != table->first_buckets) {
        free(old);
    }
}
