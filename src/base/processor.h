/* Hints to the processor about cache lines that another core wants. None changes any value. */
#pragma once

#include "base/base.h"

/* Whether cores come in groups with a last cache each, as AMD's do. Between such groups, data is
 * best sent past the cache. Elsewhere a line moves to its reader, who can then write it for free.
 */
static inline bool weft_caches_are_split(void)
{
#ifdef __x86_64__
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

/* For each turn of a loop that waits for another core. */
static inline void weft_relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

/* Starts to take a line from other cores, so that a store to it will not have to wait. */
static inline void weft_claim_line(const char *line)
{
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* Pushes a line that has just been written to the cache that the cores share. */
static inline void weft_yield_line(const char *line)
{
#ifdef __x86_64__
    __asm__(".byte 0x0f, 0x1c, 0x07" : : "D"(line) : "memory"); /* cldemote, or else no operation */
#else
    (void)line;
#endif
}

static inline void weft_fetch_line(const char *line)
{
    __builtin_prefetch(line);
}

static inline void weft_each_line(void (*hint)(const char *), const void *start, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += WEFT_CACHE_LINE) {
        hint((const char *)start + done);
    }
}
