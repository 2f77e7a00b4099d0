/* FNV-1a, for short data that nobody has chosen to collide. */
#pragma once

#include "base/base.h"

#include <string.h>

static inline uint64_t weft_hash(const void *data, size_t length)
{
    uint64_t sum = 0xcbf29ce484222325U;
    for (const unsigned char *byte = data; length > 0; length--) {
        sum = (sum ^ *byte++) * 0x100000001b3U;
    }
    return sum;
}

static inline uint64_t weft_hash_text(const char *text)
{
    return weft_hash(text, strlen(text));
}
