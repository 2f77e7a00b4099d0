#include "io/exchange.h"

#include "base/error.h"
#include "coll/coll.h"

#include <stdlib.h>

enum {
    FAILED = -1,                    /* what a rank needs when it has an error */
    FEWEST_COMBS = 256,             /* that a rank has room for, however small the window */
    MOST_STAGED = 32 * 1024 * 1024, /* converted bytes that a rank takes into a round */
};

/* What one rank tells another in a round. */
typedef struct {
    weft_cut cut;   /* what it has in the other's window */
    uint32_t first; /* where that begins among its combs */
    int64_t offset; /* and in its part of the round */
    int64_t needed; /* the first position that it needs afterwards */
} notice;

struct weft_exchange {
    int rank;
    int size;
    int aggregators;
    size_t window_size;
    size_t comb_room;

    weft_access *access;
    int64_t end;      /* of the file for a read, and otherwise of all positions */
    weft_buffer part; /* this rank's data in this round */
    weft_comb *combs; /* which describe it */
    notice *told;     /* to each rank */
    notice *heard;    /* from each */

    /* An aggregator's */
    int64_t start; /* the position of its window */
    size_t low;    /* the bytes of that which any rank has */
    size_t high;
    char *window;
    uint64_t *marks;        /* all clear between rounds */
    char *packed;           /* the data of the rank that it is serving */
    weft_comb *their_combs; /* which describe that */
};

/* Spread evenly over the ranks, taken host by host. */
static int aggregator_of(const weft_exchange *exchange, int64_t window)
{
    const weft_host_map *map = exchange->access->file->comm->group->map;
    const int place =
        (int)(window % exchange->aggregators * exchange->size / exchange->aggregators);
    return map ? map->hosts.members[place] : place;
}

static bool allocate(weft_exchange *exchange)
{
    exchange->combs = malloc(exchange->comb_room * sizeof(weft_comb));
    exchange->told = calloc(exchange->size, sizeof(notice));
    exchange->heard = calloc(exchange->size, sizeof(notice));
    bool allocated = exchange->combs && exchange->told && exchange->heard;
    for (int window = 0; window < exchange->aggregators; window++) {
        if (aggregator_of(exchange, window) == exchange->rank) {
            exchange->window = malloc(exchange->window_size);
            exchange->marks = calloc(exchange->window_size / 64 + 1, sizeof(uint64_t));
            exchange->packed = malloc(exchange->window_size);
            exchange->their_combs = malloc(exchange->comb_room * sizeof(weft_comb));
            return allocated && exchange->window && exchange->marks && exchange->packed &&
                   exchange->their_combs;
        }
    }
    return allocated;
}

void weft_exchange_free(weft_exchange *exchange)
{
    if (exchange) {
        free(exchange->combs);
        free(exchange->told);
        free(exchange->heard);
        free(exchange->window);
        free(exchange->marks);
        free(exchange->packed);
        free(exchange->their_combs);
        free(exchange);
    }
}

static int make_exchange(weft_access *access)
{
    weft_file *file = access->file;
    const size_t window_size = weft_file_window_size(file);
    weft_exchange *exchange = malloc(sizeof *exchange);
    if (exchange) {
        *exchange = (weft_exchange){
            .rank = file->comm->rank,
            .size = file->comm->size,
            .aggregators = weft_file_aggregators(file),
            .window_size = window_size,
            .comb_room = weft_max(window_size / sizeof(double), FEWEST_COMBS),
            .access = access,
        };
    }
    if (!exchange || !allocate(exchange)) {
        weft_exchange_free(exchange);
        return weft_fail(
            MPI_ERR_NO_MEM,
            "cannot allocate the buffers for a window of %zu bytes on \"%.256s\". Give "
            "a smaller cb_buffer_size.",
            window_size, file->disk.path);
    }
    file->exchange = exchange;
    return MPI_SUCCESS;
}

/* The position that this rank needs once it has moved `bytes` more. */
static int64_t needed_after(const weft_exchange *exchange, size_t bytes)
{
    const weft_access *access = exchange->access;
    if (bytes == access->left) {
        return WEFT_FINISHED;
    }
    const int64_t position = weft_view_runs(&access->file->view, access->offset + bytes).start;
    return position < exchange->end ? position : WEFT_FINISHED;
}

int weft_exchange_begin(weft_access *access, int64_t *needed)
{
    weft_file *file = access->file;
    WEFT_TRY(file->exchange ? MPI_SUCCESS : make_exchange(access));
    file->exchange->access = access;
    file->exchange->end = WEFT_FINISHED;
    if (!access->stream.writing && access->left > 0) {
        WEFT_TRY(weft_disk_size(&file->disk, &file->exchange->end));
    }
    *needed = needed_after(file->exchange, 0);
    return MPI_SUCCESS;
}

/* Describes what this rank has in the round's windows. Returns how many bytes that is. */
static size_t cut_windows(weft_exchange *exchange, int64_t first)
{
    const weft_access *access = exchange->access;
    const int64_t width = (int64_t)exchange->window_size;
    const size_t most = weft_min(access->left, access->stream.staged ? MOST_STAGED : SIZE_MAX);
    size_t bytes = 0;
    size_t combs = 0;
    for (int64_t number = first / width; number < first / width + exchange->aggregators; number++) {
        const weft_positions window = {number * width,
                                       weft_min((number + 1) * width, exchange->end)};
        const int aggregator = aggregator_of(exchange, number);
        const weft_cut cut =
            weft_combs_cut(&access->file->view, access->offset + bytes, most - bytes, window,
                           exchange->combs + combs, exchange->comb_room - combs);
        exchange->told[aggregator] = (notice){cut, combs, (int64_t)bytes, 0};
        exchange->start = aggregator == exchange->rank ? window.start : exchange->start;
        bytes += cut.bytes;
        combs += cut.combs;
    }
    return bytes;
}

void weft_exchange_offer(weft_plan *plan, weft_exchange *exchange, int64_t first)
{
    weft_access *access = exchange->access;
    const size_t bytes = cut_windows(exchange, first);
    if (!access->error) {
        weft_keep_first(&access->error, weft_stream_next(&access->stream, bytes, &exchange->part));
    }
    const int64_t needed = access->error ? FAILED : needed_after(exchange, bytes);
    for (int rank = 0; rank < exchange->size; rank++) {
        exchange->told[rank].needed = needed;
    }
    const size_t all = exchange->size * sizeof(notice);
    weft_alltoall(plan, weft_bytes(exchange->told, all), weft_bytes(exchange->heard, all));
}

/* What this rank has in an aggregator's window. */

static weft_buffer data_for(const weft_exchange *exchange, int aggregator)
{
    const notice *told = &exchange->told[aggregator];
    return weft_slice(exchange->part, told->offset, told->cut.bytes);
}

static weft_buffer combs_for(const weft_exchange *exchange, int aggregator)
{
    const notice *told = &exchange->told[aggregator];
    return weft_bytes(exchange->combs + told->first, told->cut.combs * sizeof(weft_comb));
}

/* Where an aggregator finds what a rank has in its window. Its own needs no message. */

static weft_buffer data_of(const weft_exchange *exchange, int rank)
{
    const bool in_place = rank == exchange->rank && weft_is_plain_memory(&exchange->part);
    return in_place ? data_for(exchange, rank)
                    : weft_bytes(exchange->packed, exchange->heard[rank].cut.bytes);
}

static weft_buffer combs_of(const weft_exchange *exchange, int rank)
{
    const size_t bytes = exchange->heard[rank].cut.combs * sizeof(weft_comb);
    return rank == exchange->rank ? combs_for(exchange, rank)
                                  : weft_bytes(exchange->their_combs, bytes);
}

/* The steps that a plan calls. */

static void put_in_window(void *argument, int rank)
{
    const weft_exchange *exchange = argument;
    const weft_comb *combs = combs_of(exchange, rank).base;
    const size_t count = exchange->heard[rank].cut.combs;
    const weft_buffer data = data_of(exchange, rank);
    weft_combs_scatter(combs, count, exchange->window, weft_dense_address(&data, 0));
    weft_combs_mark(combs, count, exchange->marks);
}

static void take_from_window(void *argument, int rank)
{
    const weft_exchange *exchange = argument;
    const weft_buffer data = data_of(exchange, rank);
    weft_combs_gather(combs_of(exchange, rank).base, exchange->heard[rank].cut.combs,
                      exchange->window, weft_dense_address(&data, 0));
}

/* Writes each stretch that some rank has filled, and none of the bytes between. */
static void write_window(void *argument, int rank)
{
    (void)rank;
    const weft_exchange *exchange = argument;
    weft_access *access = exchange->access;
    for (size_t from = exchange->low; from < exchange->high && !access->error;) {
        const size_t to = weft_marks_find(exchange->marks, from, exchange->high, false);
        weft_keep_first(&access->error, weft_disk_write(&access->file->disk, exchange->start + from,
                                                        to - from, exchange->window + from));
        from = weft_marks_find(exchange->marks, to, exchange->high, true);
    }
    const size_t first = exchange->low / 64;
    memset(exchange->marks + first, 0, (exchange->high / 64 + 1 - first) * sizeof(uint64_t));
}

static void read_window(void *argument, int rank)
{
    (void)rank;
    const weft_exchange *exchange = argument;
    weft_access *access = exchange->access;
    weft_disk *disk = &access->file->disk;
    const size_t bytes = exchange->high - exchange->low;
    size_t done;
    weft_keep_first(&access->error, weft_disk_read(disk, exchange->start + exchange->low, bytes,
                                                   exchange->window + exchange->low, &done));
    if (!access->error && done < bytes) {
        access->error = weft_fail(MPI_ERR_IO,
                                  "\"%.256s\" shrank while it was read. Call MPI_File_sync after "
                                  "writing, and let no other program change it.",
                                  disk->path);
    }
}

static void end_round(void *argument, int rank)
{
    (void)rank;
    const weft_exchange *exchange = argument;
    weft_keep_first(&exchange->access->error,
                    weft_access_pass(exchange->access, exchange->part.bytes));
}

/* One step of a round: this rank deals with aggregator `to`, and serves rank `from`. */

static void write_step(weft_plan *plan, weft_exchange *exchange, int to, int from)
{
    const bool gives = exchange->told[to].cut.bytes > 0;
    const bool serves = exchange->heard[from].cut.bytes > 0;
    if (gives && to == exchange->rank) {
        weft_plan_copy(plan, data_of(exchange, to), data_for(exchange, to));
    } else if (gives) {
        weft_plan_send(plan, combs_for(exchange, to), to);
        weft_plan_send(plan, data_for(exchange, to), to);
    }
    if (serves && from != exchange->rank) {
        weft_plan_recv(plan, combs_of(exchange, from), from);
        weft_plan_recv(plan, data_of(exchange, from), from);
    }
    if (serves) {
        weft_plan_wait(plan);
        weft_plan_call(plan, put_in_window, exchange, from);
    }
}

static void read_step(weft_plan *plan, weft_exchange *exchange, int to, int from)
{
    const bool asks = exchange->told[to].cut.bytes > 0;
    const bool serves = exchange->heard[from].cut.bytes > 0;
    if (asks && to == exchange->rank) {
        weft_plan_call(plan, take_from_window, exchange, to);
        weft_plan_copy(plan, data_for(exchange, to), data_of(exchange, to));
        return;
    }
    if (asks) {
        weft_plan_send(plan, combs_for(exchange, to), to);
    }
    if (serves) {
        weft_plan_recv(plan, combs_of(exchange, from), from);
        weft_plan_wait(plan);
        weft_plan_call(plan, take_from_window, exchange, from);
        weft_plan_send(plan, data_of(exchange, from), from);
    }
    if (asks) {
        weft_plan_recv(plan, data_for(exchange, to), to);
    }
}

/* Finds the part of its window that an aggregator needs. Returns the least that any rank needs. */
static int64_t sum_up_notices(weft_exchange *exchange)
{
    int64_t needed = WEFT_FINISHED;
    exchange->low = exchange->window_size;
    exchange->high = 0;
    for (const notice *heard = exchange->heard; heard < exchange->heard + exchange->size; heard++) {
        needed = heard->needed < needed ? heard->needed : needed;
        exchange->low = heard->cut.bytes ? weft_min(exchange->low, heard->cut.low) : exchange->low;
        exchange->high = weft_max(exchange->high, heard->cut.high);
    }
    return needed;
}

int64_t weft_exchange_trade(weft_plan *plan, weft_exchange *exchange)
{
    const int64_t needed = sum_up_notices(exchange);
    if (needed == FAILED) {
        return WEFT_FINISHED;
    }
    const bool writing = exchange->access->stream.writing;
    if (!writing && exchange->high > 0) {
        weft_plan_call(plan, read_window, exchange, 0);
    }
    for (int step = 0; step < plan->size; step++) {
        const int to = (plan->rank + step) % plan->size;
        const int from = (plan->rank + plan->size - step) % plan->size;
        (writing ? write_step : read_step)(plan, exchange, to, from);
    }
    weft_plan_wait(plan);
    if (writing && exchange->high > 0) {
        weft_plan_call(plan, write_window, exchange, 0);
    }
    weft_plan_call(plan, end_round, exchange, 0);
    return needed;
}
