#include "io/two_phase.h"

#include "base/error.h"
#include "coll/coll.h"

#include <stdlib.h>

enum {
    FAILED = -1,                    /* what a rank needs when it has an error */
    FEWEST_ENTRIES = 256,           /* that a rank has room for, however small the window */
    MOST_STAGED = 32 * 1024 * 1024, /* converted bytes that a rank takes into a round */
};

/* What one rank tells another in a round. */
typedef struct {
    weft_cut cut;   /* what it has in the other's window */
    uint32_t first; /* where that begins among its entries */
    int64_t offset; /* where that begins in its data of the round */
    int64_t needed; /* the first position that it needs afterwards */
} summary;

struct weft_two_phase {
    int rank;
    int size;
    int aggregators;
    size_t window_size;
    size_t entry_room;

    weft_access *access;
    int64_t end;           /* of the file for a read, and otherwise of all positions */
    weft_buffer part;      /* this rank's data in this round */
    weft_strided *entries; /* which describe `part` */
    summary *told;         /* to each rank */
    summary *heard;        /* from each rank */

    /* Only an aggregator has these. */
    int64_t start; /* the position of its window */
    size_t low;    /* the ranks' data lies between `low` and `high` in the window */
    size_t high;
    char *window;
    uint64_t *marks;             /* all clear between rounds */
    char *packed;                /* the data of the rank that it is serving */
    weft_strided *their_entries; /* which describe `packed` */
};

/* Spread evenly over the ranks, taken host by host. */
static int aggregator_of(const weft_two_phase *state, int64_t window)
{
    const weft_host_map *map = state->access->file->comm->group->map;
    const int place = (int)(window % state->aggregators * state->size / state->aggregators);
    return map ? map->hosts.members[place] : place;
}

static bool allocate(weft_two_phase *state)
{
    state->entries = malloc(state->entry_room * sizeof(weft_strided));
    state->told = calloc(state->size, sizeof(summary));
    state->heard = calloc(state->size, sizeof(summary));
    bool allocated = state->entries && state->told && state->heard;
    for (int window = 0; window < state->aggregators; window++) {
        if (aggregator_of(state, window) == state->rank) {
            state->window = malloc(state->window_size);
            state->marks = calloc(state->window_size / 64 + 1, sizeof(uint64_t));
            state->packed = malloc(state->window_size);
            state->their_entries = malloc(state->entry_room * sizeof(weft_strided));
            return allocated && state->window && state->marks && state->packed &&
                   state->their_entries;
        }
    }
    return allocated;
}

void weft_two_phase_free(weft_two_phase *state)
{
    if (state) {
        free(state->entries);
        free(state->told);
        free(state->heard);
        free(state->window);
        free(state->marks);
        free(state->packed);
        free(state->their_entries);
        free(state);
    }
}

static int make_two_phase(weft_access *access)
{
    weft_file *file = access->file;
    const size_t window_size = weft_file_window_size(file);
    weft_two_phase *state = malloc(sizeof *state);
    if (state) {
        *state = (weft_two_phase){
            .rank = file->comm->rank,
            .size = file->comm->size,
            .aggregators = weft_file_aggregators(file),
            .window_size = window_size,
            .entry_room = weft_max(window_size / sizeof(double), FEWEST_ENTRIES),
            .access = access,
        };
    }
    if (!state || !allocate(state)) {
        weft_two_phase_free(state);
        return weft_fail(
            MPI_ERR_NO_MEM,
            "cannot allocate the buffers for a window of %zu bytes on \"%.256s\". Give "
            "a smaller cb_buffer_size.",
            window_size, file->disk.path);
    }
    file->two_phase = state;
    return MPI_SUCCESS;
}

/* The position that this rank needs once it has moved `bytes` more. */
static int64_t needed_after(const weft_two_phase *state, size_t bytes)
{
    const weft_access *access = state->access;
    if (bytes == access->left) {
        return WEFT_FINISHED;
    }
    const int64_t position = weft_view_runs(&access->file->view, access->offset + bytes).start;
    return position < state->end ? position : WEFT_FINISHED;
}

int weft_two_phase_begin(weft_access *access, int64_t *needed)
{
    weft_file *file = access->file;
    WEFT_TRY(file->two_phase ? MPI_SUCCESS : make_two_phase(access));
    file->two_phase->access = access;
    file->two_phase->end = WEFT_FINISHED;
    if (!access->stream.writing && access->left > 0) {
        WEFT_TRY(weft_disk_size(&file->disk, &file->two_phase->end));
    }
    *needed = needed_after(file->two_phase, 0);
    return MPI_SUCCESS;
}

/* Describes what this rank has in the round's windows. Returns how many bytes that is. */
static size_t cut_windows(weft_two_phase *state, int64_t first)
{
    const weft_access *access = state->access;
    const int64_t width = (int64_t)state->window_size;
    const size_t most = weft_min(access->left, access->stream.staged ? MOST_STAGED : SIZE_MAX);
    size_t bytes = 0;
    size_t entries = 0;
    for (int64_t number = first / width; number < first / width + state->aggregators; number++) {
        const weft_positions window = {number * width, weft_min((number + 1) * width, state->end)};
        const int aggregator = aggregator_of(state, number);
        const weft_cut cut =
            weft_strided_cut(&access->file->view, access->offset + bytes, most - bytes, window,
                             state->entries + entries, state->entry_room - entries);
        state->told[aggregator] = (summary){cut, entries, (int64_t)bytes, 0};
        state->start = aggregator == state->rank ? window.start : state->start;
        bytes += cut.bytes;
        entries += cut.entries;
    }
    return bytes;
}

void weft_two_phase_describe(weft_plan *plan, weft_two_phase *state, int64_t first)
{
    weft_access *access = state->access;
    const size_t bytes = cut_windows(state, first);
    if (!access->error) {
        weft_keep_first(&access->error, weft_stream_next(&access->stream, bytes, &state->part));
    }
    const int64_t needed = access->error ? FAILED : needed_after(state, bytes);
    for (int rank = 0; rank < state->size; rank++) {
        state->told[rank].needed = needed;
    }
    const size_t all = state->size * sizeof(summary);
    weft_alltoall(plan, weft_bytes(state->told, all), weft_bytes(state->heard, all));
}

/* What this rank has in an aggregator's window. */

static weft_buffer data_for(const weft_two_phase *state, int aggregator)
{
    const summary *told = &state->told[aggregator];
    return weft_slice(state->part, told->offset, told->cut.bytes);
}

static weft_buffer entries_for(const weft_two_phase *state, int aggregator)
{
    const summary *told = &state->told[aggregator];
    return weft_bytes(state->entries + told->first, told->cut.entries * sizeof(weft_strided));
}

/* Where an aggregator finds what a rank has in its window. Its own needs no message. */

static weft_buffer data_of(const weft_two_phase *state, int rank)
{
    const bool in_place = rank == state->rank && weft_is_plain_memory(&state->part);
    return in_place ? data_for(state, rank)
                    : weft_bytes(state->packed, state->heard[rank].cut.bytes);
}

static weft_buffer entries_of(const weft_two_phase *state, int rank)
{
    const size_t bytes = state->heard[rank].cut.entries * sizeof(weft_strided);
    return rank == state->rank ? entries_for(state, rank) : weft_bytes(state->their_entries, bytes);
}

/* The steps that a plan calls. */

static void put_in_window(void *argument, int rank)
{
    const weft_two_phase *state = argument;
    const weft_strided *entries = entries_of(state, rank).base;
    const size_t count = state->heard[rank].cut.entries;
    const weft_buffer data = data_of(state, rank);
    weft_strided_scatter(entries, count, state->window, weft_dense_address(&data, 0));
    weft_strided_mark(entries, count, state->marks);
}

static void take_from_window(void *argument, int rank)
{
    const weft_two_phase *state = argument;
    const weft_buffer data = data_of(state, rank);
    weft_strided_gather(entries_of(state, rank).base, state->heard[rank].cut.entries, state->window,
                        weft_dense_address(&data, 0));
}

/* Writes each stretch that some rank has filled, and none of the bytes between. */
static void write_window(void *argument, int rank)
{
    (void)rank;
    const weft_two_phase *state = argument;
    weft_access *access = state->access;
    weft_disk_calls_begin();
    for (size_t from = state->low; from < state->high && !access->error;) {
        const size_t to = weft_marks_find(state->marks, from, state->high, false);
        weft_keep_first(&access->error, weft_disk_write(&access->file->disk, state->start + from,
                                                        to - from, state->window + from));
        from = weft_marks_find(state->marks, to, state->high, true);
    }
    weft_disk_calls_end();
    const size_t first = state->low / 64;
    memset(state->marks + first, 0, (state->high / 64 + 1 - first) * sizeof(uint64_t));
}

static void read_window(void *argument, int rank)
{
    (void)rank;
    const weft_two_phase *state = argument;
    weft_access *access = state->access;
    weft_disk *disk = &access->file->disk;
    const size_t bytes = state->high - state->low;
    size_t done;
    weft_keep_first(&access->error, weft_disk_read(disk, state->start + state->low, bytes,
                                                   state->window + state->low, &done));
    if (!access->error && done < bytes) {
        access->error = weft_fail(MPI_ERR_IO,
                                  "\"%.256s\" shrank while it was read. Call MPI_File_sync after "
                                  "writing, and let no other program change it.",
                                  disk->path);
    }
}

/* One step of a round: this rank deals with aggregator `to`, and serves rank `from`. */

static void write_step(weft_plan *plan, weft_two_phase *state, int to, int from)
{
    const bool gives = state->told[to].cut.bytes > 0;
    const bool serves = state->heard[from].cut.bytes > 0;
    if (gives && to == state->rank) {
        weft_plan_copy(plan, data_of(state, to), data_for(state, to));
    } else if (gives) {
        weft_plan_send(plan, entries_for(state, to), to);
        weft_plan_send(plan, data_for(state, to), to);
    }
    if (serves && from != state->rank) {
        weft_plan_recv(plan, entries_of(state, from), from);
        weft_plan_recv(plan, data_of(state, from), from);
    }
    if (serves) {
        weft_plan_wait(plan);
        weft_plan_call(plan, put_in_window, state, from);
    }
}

static void read_step(weft_plan *plan, weft_two_phase *state, int to, int from)
{
    const bool asks = state->told[to].cut.bytes > 0;
    const bool serves = state->heard[from].cut.bytes > 0;
    if (asks && to == state->rank) {
        weft_plan_call(plan, take_from_window, state, to);
        weft_plan_copy(plan, data_for(state, to), data_of(state, to));
        return;
    }
    if (asks) {
        weft_plan_send(plan, entries_for(state, to), to);
    }
    if (serves) {
        weft_plan_recv(plan, entries_of(state, from), from);
        weft_plan_wait(plan);
        weft_plan_call(plan, take_from_window, state, from);
        weft_plan_send(plan, data_of(state, from), from);
    }
    if (asks) {
        weft_plan_recv(plan, data_for(state, to), to);
    }
}

/* Finds the part of its window that an aggregator needs. Returns the least that any rank needs. */
static int64_t read_summaries(weft_two_phase *state)
{
    int64_t needed = WEFT_FINISHED;
    state->low = state->window_size;
    state->high = 0;
    for (const summary *heard = state->heard; heard < state->heard + state->size; heard++) {
        needed = heard->needed < needed ? heard->needed : needed;
        state->low = heard->cut.bytes ? weft_min(state->low, heard->cut.low) : state->low;
        state->high = weft_max(state->high, heard->cut.high);
    }
    return needed;
}

int64_t weft_two_phase_move(weft_plan *plan, weft_two_phase *state)
{
    const int64_t needed = read_summaries(state);
    if (needed == FAILED) {
        state->part.bytes = 0;
        return WEFT_FINISHED;
    }
    const bool writing = state->access->stream.writing;
    if (!writing && state->high > 0) {
        weft_plan_call(plan, read_window, state, 0);
    }
    for (int step = 0; step < plan->size; step++) {
        const int to = (plan->rank + step) % plan->size;
        const int from = (plan->rank + plan->size - step) % plan->size;
        (writing ? write_step : read_step)(plan, state, to, from);
    }
    weft_plan_wait(plan);
    if (writing && state->high > 0) {
        weft_plan_call(plan, write_window, state, 0);
    }
    return needed;
}

void weft_two_phase_end_round(weft_two_phase *state)
{
    weft_keep_first(&state->access->error, weft_access_pass(state->access, state->part.bytes));
}
