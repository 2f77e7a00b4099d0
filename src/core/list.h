/* A doubly linked list of structures that embed a weft_link. All zeros is an empty list. */
#pragma once

#include "core/base.h"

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

static inline void weft_list_remove(weft_list *list, weft_link *link)
{
    assert(link->previous ? list->first != link : list->first == link);
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}
