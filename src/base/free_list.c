#include "base/free_list.h"

#include <string.h>

static uint64_t length_of(weft_gap gap)
{
    return gap.end - gap.start;
}

static weft_gap remove_gap(weft_free_list *list, size_t index)
{
    const weft_gap removed = list->gaps[index];
    list->count--;
    memmove(&list->gaps[index], &list->gaps[index + 1], (list->count - index) * sizeof removed);
    return removed;
}

static void insert_gap(weft_free_list *list, size_t index, weft_gap gap)
{
    memmove(&list->gaps[index + 1], &list->gaps[index], (list->count - index) * sizeof gap);
    list->gaps[index] = gap;
    if (++list->count <= WEFT_MOST_GAPS) {
        return;
    }
    size_t shortest = 0;
    for (size_t i = 1; i < list->count; i++) {
        shortest = length_of(list->gaps[i]) < length_of(list->gaps[shortest]) ? i : shortest;
    }
    remove_gap(list, shortest);
}

uint64_t weft_free_list_take(weft_free_list *list, uint64_t bytes)
{
    for (size_t i = 0; i < list->count; i++) {
        weft_gap *gap = &list->gaps[i];
        if (length_of(*gap) == bytes) {
            return remove_gap(list, i).start;
        }
        if (length_of(*gap) > bytes) {
            gap->start += bytes;
            return gap->start - bytes;
        }
    }
    list->end += bytes;
    return list->end - bytes;
}

void weft_free_list_give(weft_free_list *list, uint64_t start, uint64_t bytes)
{
    weft_gap freed = {start, start + bytes};
    size_t index = 0;
    while (index < list->count && list->gaps[index].end < freed.start) {
        index++;
    }
    if (index < list->count && list->gaps[index].end == freed.start) {
        freed.start = remove_gap(list, index).start;
    }
    if (index < list->count && list->gaps[index].start == freed.end) {
        freed.end = remove_gap(list, index).end;
    }
    if (freed.end == list->end) {
        list->end = freed.start;
    } else {
        insert_gap(list, index, freed);
    }
}
