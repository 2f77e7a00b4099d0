/* Persistent operations. Each start makes an ordinary request, which completes as others do. */
#pragma once

#include "engine/request.h"

/* The first member of a structure that holds the operation's arguments. */
typedef struct weft_persistent {
    int (*start)(struct weft_persistent *self, weft_request **made);
    void (*destroy)(struct weft_persistent *self); /* A collective is never active by then. */
    weft_comm *comm;                               /* kept alive by whoever makes this */
    weft_request *active; /* from a start until its completion has been reported */
} weft_persistent;
