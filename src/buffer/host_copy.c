#include "buffer/host_copy.h"

#include "base/processor.h"

#ifdef __x86_64__
#include <immintrin.h>

enum {
    LINE = WEFT_CACHE_LINE,
    SHORTEST_LOOP = 2048,
    STREAMS = 3,
    SHORTEST_STREAM = 7 * 1024,
};

__attribute__((target("avx2"))) static inline void move_line(char *to, const char *from)
{
    const __m256i first = _mm256_loadu_si256((const __m256i *)from);
    const __m256i second = _mm256_loadu_si256((const __m256i *)from + 1);
    _mm256_storeu_si256((__m256i *)to, first);
    _mm256_storeu_si256((__m256i *)to + 1, second);
}

/* The C library would use `rep movsb`, which on AMD processors is ten times slower when the target
 * lies 1 to 31 bytes further into its page than the source, as a block from malloc does. Reading
 * several pages at once also keeps more prefetchers busy. */
__attribute__((target("avx2"))) static void move_lines(char *to, const char *from, size_t length)
{
    move_line(to, from);
    size_t done = LINE - (uintptr_t)to % LINE;
    const size_t part = (length - done) / STREAMS / LINE * LINE;
    if (part >= SHORTEST_STREAM) {
        for (const size_t end = done + part; done < end; done += LINE) {
            for (size_t stream = 0; stream < STREAMS; stream++) {
                move_line(to + done + stream * part, from + done + stream * part);
            }
        }
        done += (STREAMS - 1) * part;
    }
    for (; done + LINE < length; done += LINE) {
        move_line(to + done, from + done);
    }
    move_line(to + length - LINE, from + length - LINE);
}

WEFT_NOINLINE void weft_move_long(void *to, const void *from, size_t length)
{
    if (length >= SHORTEST_LOOP && weft_caches_are_split() && __builtin_cpu_supports("avx2")) {
        move_lines(to, from, length);
    } else {
        memcpy(to, from, length);
    }
}

__attribute__((target("avx2"))) static void claim_and_move(char *to, const char *from,
                                                           size_t length)
{
    size_t done = 0;
    for (; done + LINE <= length; done += LINE) {
        weft_claim_line(to + done + WEFT_CLAIMED_AHEAD);
        move_line(to + done, from + done);
    }
    memcpy(to + done, from + done, length - done);
}

void weft_move_claiming(void *to, const void *from, size_t length)
{
    if (!weft_caches_are_split() && __builtin_cpu_supports("avx2")) {
        claim_and_move(to, from, length);
    } else {
        weft_move_long(to, from, length);
    }
}

__attribute__((target("avx2"))) static inline void stream_line(char *to, const char *from)
{
    _mm256_stream_si256((__m256i *)to, _mm256_loadu_si256((const __m256i *)from));
    _mm256_stream_si256((__m256i *)to + 1, _mm256_loadu_si256((const __m256i *)from + 1));
}

__attribute__((target("avx2"))) static void stream_lines(char *to, const char *from, size_t length)
{
    size_t done = weft_min(-(uintptr_t)to % LINE, length);
    memcpy(to, from, done);
    for (; done + LINE <= length; done += LINE) {
        stream_line(to + done, from + done);
    }
    memcpy(to + done, from + done, length - done);
}

void weft_move_streaming(void *to, const void *from, size_t length)
{
    if (__builtin_cpu_supports("avx2")) {
        stream_lines(to, from, length);
    } else {
        memcpy(to, from, length);
    }
}

void weft_move_fence(void)
{
    _mm_sfence();
}

#else

void weft_move_claiming(void *to, const void *from, size_t length)
{
    memcpy(to, from, length);
}

WEFT_NOINLINE void weft_move_long(void *to, const void *from, size_t length)
{
    memcpy(to, from, length);
}

void weft_move_streaming(void *to, const void *from, size_t length)
{
    memcpy(to, from, length);
}

void weft_move_fence(void)
{
}

#endif
