/* Which call of the program's began something. diag/call_site.h finds sites, and names them. */
#pragma once

/* An address within the call's instruction, or NULL if that is unknown. */
typedef const void *weft_call_site;

typedef struct {
    const char *call;
    weft_call_site site;
} weft_origin;
