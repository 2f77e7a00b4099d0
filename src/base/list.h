/* A doubly linked list of structures that embed a weft_link. All zeros is an empty list. */
#pragma once

#include "base/base.h"

#include <assert.h>

typedef struct weft_link {
    struct weft_link *next;
    struct weft_link *previous;
} weft_link;

typedef struct {
    weft_link *first;
    weft_link *last;
} weft_list;

static inline void weft_list_append(weft_list *list, weft_link *link)
{
    link->next = NULL;
    link->previous = list->last;
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

/* Puts `link` behind `earlier`, or first if that is NULL. */
static inline void weft_list_insert_after(weft_list *list, weft_link *earlier, weft_link *link)
{
    weft_link **place = earlier ? &earlier->next : &list->first;
    link->next = *place;
    link->previous = earlier;
    *(link->next ? &link->next->previous : &list->last) = link;
    *place = link;
}

static inline void weft_list_prepend(weft_list *list, weft_link *link)
{
    weft_list_insert_after(list, NULL, link);
}

static inline void weft_list_remove(weft_list *list, weft_link *link)
{
    assert(link->previous ? list->first != link : list->first == link);
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}

/* Removes the first link and returns it, or returns NULL. */
static inline weft_link *weft_list_pop(weft_list *list)
{
    weft_link *first = list->first;
    if (first) {
        weft_list_remove(list, first);
    }
    return first;
}
