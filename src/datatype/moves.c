/* One body, which the compiler specialises for each pattern and each width of move. */
#include "datatype/moves.h"

typedef enum {
    GRID,
    GATHER,
    SCATTER,
} pattern;

typedef struct {
    pattern kind;
    weft_grid to;
    weft_grid from;
    const ptrdiff_t *displacements;
    size_t columns;
    size_t rows;
} task;

/* A `width` of 0 leaves the run to the C library. */
WEFT_SPECIALISED void move_column(const task *job, size_t column, size_t size, size_t width)
{
    const uintptr_t to = job->to.start + (job->kind == SCATTER ? (size_t)job->displacements[column]
                                                               : column * job->to.column_step);
    const uintptr_t from =
        job->from.start +
        (job->kind == GATHER ? (size_t)job->displacements[column] : column * job->from.column_step);
    if (width == 0 || width == size) {
        memcpy((void *)to, (const void *)from, size);
    } else {
        weft_move_ends(to, from, size, width);
    }
}

WEFT_SPECIALISED void move_rows(task job, size_t size, size_t width)
{
    const bool unrolled = width > 0 && width <= 16;
    for (size_t row = 0; row < job.rows; row++) {
        size_t column = 0;
        for (; unrolled && column + 4 <= job.columns; column += 4) {
            move_column(&job, column, size, width);
            move_column(&job, column + 1, size, width);
            move_column(&job, column + 2, size, width);
            move_column(&job, column + 3, size, width);
        }
        for (; column < job.columns; column++) {
            move_column(&job, column, size, width);
        }
        job.to.start += job.to.row_step;
        job.from.start += job.from.row_step;
    }
}

/* For a size from `width` up to twice that. */
WEFT_SPECIALISED void move_by_width(task job, size_t size, size_t width)
{
    if (size == width) {
        move_rows(job, width, width);
    } else {
        move_rows(job, size, width);
    }
}

WEFT_SPECIALISED void move_by_size(task job, size_t size)
{
    if (size >= 8 && size < 16) {
        move_by_width(job, size, 8);
    } else if (size > 128) {
        move_rows(job, size, 0);
    } else if (size > 64) {
        move_rows(job, size, 64);
    } else if (size > 32) {
        move_rows(job, size, 32);
    } else if (size >= 16) {
        move_by_width(job, size, 16);
    } else if (size >= 4) {
        move_by_width(job, size, 4);
    } else if (size >= 2) {
        move_by_width(job, size, 2);
    } else {
        move_rows(job, 1, 1);
    }
}

/* Stores are what limits a loop over single doubles, so this packs two with each. */
static void pack_words(weft_grid to, weft_grid from, size_t columns, size_t rows)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    for (size_t row = 0; row < rows; row++) {
        size_t column = 0;
#pragma GCC unroll 4
        for (; column + 2 <= columns; column += 2) {
            uint64_t first;
            uint64_t second;
            memcpy(&first, (const void *)(from.start + column * from.column_step), 8);
            memcpy(&second, (const void *)(from.start + (column + 1) * from.column_step), 8);
            memcpy((void *)(to.start + column * 8), &(pair){first, second}, sizeof(pair));
        }
        if (column < columns) {
            memcpy((void *)(to.start + column * 8),
                   (const void *)(from.start + column * from.column_step), 8);
        }
        to.start += to.row_step;
        from.start += from.row_step;
    }
}

void weft_move_grid(const weft_grid *to, const weft_grid *from, size_t size, size_t columns,
                    size_t rows)
{
    if (size == 8 && to->column_step == 8) {
        pack_words(*to, *from, columns, rows);
    } else {
        move_by_size((task){GRID, *to, *from, NULL, columns, rows}, size);
    }
}

void weft_move_gather(uintptr_t stream, uintptr_t memory, const ptrdiff_t *displacements,
                      size_t size, size_t count)
{
    move_by_size((task){GATHER, {stream, size, 0}, {memory, 0, 0}, displacements, count, 1}, size);
}

void weft_move_scatter(uintptr_t stream, uintptr_t memory, const ptrdiff_t *displacements,
                       size_t size, size_t count)
{
    move_by_size((task){SCATTER, {memory, 0, 0}, {stream, size, 0}, displacements, count, 1}, size);
}
