#include "io/strided.h"

/* As much of the runs as fits in `most` bytes and in a window that they begin in. */
static weft_strided clip(weft_runs runs, size_t most, weft_positions window)
{
    const size_t ahead = (size_t)(window.end - runs.start);
    const size_t length = weft_min(runs.length, weft_min(most, ahead));
    size_t count = 1;
    if (runs.count > 1 && length == runs.length) {
        count = weft_min(runs.count, most / length);
        count = runs.stride > 0 ? weft_min(count, (ahead - length) / runs.stride + 1) : count;
    }
    return (weft_strided){runs.start - window.start, length, count, count > 1 ? runs.stride : 0};
}

static bool continues(const weft_strided *last, weft_strided next)
{
    return last->count == 1 && next.count == 1 && last->start + last->length == next.start;
}

weft_cut weft_strided_cut(const weft_view *view, size_t offset, size_t most, weft_positions window,
                          weft_strided *entries, size_t room)
{
    weft_cut cut = {0};
    weft_run_cursor cursor = {0};
    most = window.end > window.start ? weft_min(most, window.end - window.start) : 0;
    while (cut.bytes < most && cut.entries < room) {
        weft_runs runs = weft_runs_from(view->tile->layout, offset + cut.bytes, &cursor);
        runs.start += view->displacement;
        if (runs.start < window.start || runs.start >= window.end) {
            break;
        }
        const weft_strided entry = clip(runs, most - cut.bytes, window);
        cut.low = cut.entries > 0 ? weft_min(cut.low, entry.start) : entry.start;
        cut.high =
            weft_max(cut.high, entry.start + (entry.count - 1) * entry.stride + entry.length);
        cut.bytes += entry.count * entry.length;
        if (cut.entries > 0 && continues(&entries[cut.entries - 1], entry)) {
            entries[cut.entries - 1].length += entry.length;
        } else {
            entries[cut.entries++] = entry;
            cut.runs += entry.count;
        }
    }
    return cut;
}

static void copy(const weft_strided *entries, size_t count, uintptr_t window, uintptr_t packed,
                 bool gathering)
{
    for (const weft_strided *entry = entries; entry < entries + count; entry++) {
        const weft_grid spread = {window + entry->start, entry->stride, 0};
        const weft_grid tight = {packed, entry->length, 0};
        const weft_grid *to = gathering ? &tight : &spread;
        const weft_grid *from = gathering ? &spread : &tight;
        if (entry->count == 1) {
            weft_move_run(to->start, from->start, entry->length);
        } else {
            weft_move_grid(to, from, entry->length, entry->count, 1);
        }
        packed += (size_t)entry->count * entry->length;
    }
}

void weft_strided_gather(const weft_strided *entries, size_t count, const char *window,
                         char *packed)
{
    copy(entries, count, (uintptr_t)window, (uintptr_t)packed, true);
}

void weft_strided_scatter(const weft_strided *entries, size_t count, char *window,
                          const char *packed)
{
    copy(entries, count, (uintptr_t)window, (uintptr_t)packed, false);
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

int weft_strided_shift(const weft_strided *entries, size_t count)
{
    uint32_t edges = WEFT_WIDEST_WINDOW;
    for (const weft_strided *entry = entries; entry < entries + count; entry++) {
        edges |= entry->start | entry->length | entry->stride;
    }
    return __builtin_ctz(edges);
}

void weft_strided_mark(const weft_strided *entries, size_t count, int shift, uint64_t *marks)
{
    for (const weft_strided *entry = entries; entry < entries + count; entry++) {
        const weft_strided runs = *entry;
        for (size_t run = 0; run < runs.count; run++) {
            mark_run(marks, (runs.start + run * runs.stride) >> shift, runs.length >> shift);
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
