/* Hashes of short data that nobody has chosen to collide. */
#pragma once

#include "base/base.h"

#include <string.h>

/* FNV-1a. */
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

/* Spreads a number's bits over all 64. No two numbers give the same, and only 0 gives 0. */
static inline uint64_t weft_mix(uint64_t number)
{
    number = (number ^ number >> 32) * 0x9e3779b97f4a7c15U;
    number = (number ^ number >> 29) * 0xbf58476d1ce4e5b9U;
    return number ^ number >> 32;
}
