#include "buffer/move.h"

#include <immintrin.h>

__attribute__((target("avx2"))) void weft_move_long(void *to, const void *from, size_t length)
{
    if (length < 2048) {
        memcpy(to, from, length);
        return;
    }
    char *d = to;
    const char *s = from;
    memcpy(d, s, 64);
    for (size_t i = 64 - (uintptr_t)d % 64; i + 64 <= length; i += 64) {
        __m256i a = _mm256_loadu_si256((const void *)(s + i)),
                b = _mm256_loadu_si256((const void *)(s + i + 32));
        _mm256_store_si256((void *)(d + i), a);
        _mm256_store_si256((void *)(d + i + 32), b);
        __asm__ volatile("");
    }
    memcpy(d + length - 64, s + length - 64, 64);
}

void weft_move_streaming(void *to, const void *from, size_t length)
{
    size_t done = 0;
    for (; done + WEFT_CACHE_LINE <= length; done += WEFT_CACHE_LINE) {
        const __m128i *in = (const __m128i *)((const char *)from + done);
        __m128i *out = (__m128i *)((char *)to + done);
        for (size_t i = 0; i < WEFT_CACHE_LINE / sizeof *out; i++) {
            _mm_stream_si128(out + i, _mm_loadu_si128(in + i));
        }
    }
    memcpy((char *)to + done, (const char *)from + done, length - done);
}

void weft_move_fence(void)
{
    _mm_sfence();
}
