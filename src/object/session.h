/* The session object. comm/session.h opens and closes sessions. A group that is derived from one
 * holds its handle. */
#pragma once

#include "object/object.h"

typedef struct {
    weft_object object;
    struct weft_send_buffer *send_buffer; /* what is attached to it for buffered sends, or NULL */
} weft_session;
