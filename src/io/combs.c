#include "io/combs.h"

/* As much of the runs as fits in `most` bytes and in a window that they begin in. */
static weft_comb clip(weft_runs runs, size_t most, weft_positions window)
{
    const size_t ahead = (size_t)(window.end - runs.start);
    const size_t length = weft_min(runs.length, weft_min(most, ahead));
    size_t count = 1;
    if (runs.count > 1 && length == runs.length) {
        count = weft_min(runs.count, most / length);
        count = runs.stride > 0 ? weft_min(count, (ahead - length) / runs.stride + 1) : count;
    }
    return (weft_comb){runs.start - window.start, length, count, count > 1 ? runs.stride : 0};
}

static bool continues(const weft_comb *last, weft_comb next)
{
    return last->count == 1 && next.count == 1 && last->start + last->length == next.start;
}

weft_cut weft_combs_cut(const weft_view *view, size_t offset, size_t most, weft_positions window,
                        weft_comb *combs, size_t room)
{
    weft_cut cut = {0};
    most = window.end > window.start ? weft_min(most, window.end - window.start) : 0;
    while (cut.bytes < most && cut.combs < room) {
        const weft_runs runs = weft_view_runs(view, offset + cut.bytes);
        if (runs.start < window.start || runs.start >= window.end) {
            break;
        }
        const weft_comb comb = clip(runs, most - cut.bytes, window);
        cut.low = cut.combs > 0 ? weft_min(cut.low, comb.start) : comb.start;
        cut.high = weft_max(cut.high, comb.start + (comb.count - 1) * comb.stride + comb.length);
        cut.bytes += comb.count * comb.length;
        if (cut.combs > 0 && continues(&combs[cut.combs - 1], comb)) {
            combs[cut.combs - 1].length += comb.length;
        } else {
            combs[cut.combs++] = comb;
            cut.runs += comb.count;
        }
    }
    return cut;
}

static void copy(const weft_comb *combs, size_t count, uintptr_t window, uintptr_t packed,
                 bool gathering)
{
    for (const weft_comb *comb = combs; comb < combs + count; comb++) {
        const weft_grid spread = {window + comb->start, comb->stride, 0};
        const weft_grid tight = {packed, comb->length, 0};
        const weft_grid *to = gathering ? &tight : &spread;
        const weft_grid *from = gathering ? &spread : &tight;
        if (comb->count == 1) {
            weft_move_run(to->start, from->start, comb->length);
        } else {
            weft_move_grid(to, from, comb->length, comb->count, 1);
        }
        packed += (size_t)comb->count * comb->length;
    }
}

void weft_combs_gather(const weft_comb *combs, size_t count, const char *window, char *packed)
{
    copy(combs, count, (uintptr_t)window, (uintptr_t)packed, true);
}

void weft_combs_scatter(const weft_comb *combs, size_t count, char *window, const char *packed)
{
    copy(combs, count, (uintptr_t)window, (uintptr_t)packed, false);
}

static void mark_run(uint64_t *marks, size_t start, size_t length)
{
    const size_t last = start + length - 1;
    uint64_t bits = UINT64_MAX << start % 64;
    for (size_t word = start / 64; word < last / 64; word++) {
        marks[word] |= bits;
        bits = UINT64_MAX;
    }
    marks[last / 64] |= bits & UINT64_MAX >> (63 - last % 64);
}

void weft_combs_mark(const weft_comb *combs, size_t count, uint64_t *marks)
{
    for (const weft_comb *comb = combs; comb < combs + count; comb++) {
        for (size_t run = 0; run < comb->count; run++) {
            mark_run(marks, comb->start + run * comb->stride, comb->length);
        }
    }
}

size_t weft_marks_find(const uint64_t *marks, size_t from, size_t end, bool set)
{
    for (; from < end; from = (from / 64 + 1) * 64) {
        const uint64_t bits = (set ? marks[from / 64] : ~marks[from / 64]) >> from % 64;
        if (bits) {
            return weft_min(from + __builtin_ctzll(bits), end);
        }
    }
    return end;
}
