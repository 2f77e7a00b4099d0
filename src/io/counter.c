#include "io/counter.h"

#include "base/error.h"
#include "engine/am.h"
#include "engine/wait.h"
#include "io/file.h"
#include "runtime/runtime.h"

#include <unistd.h>

typedef struct {
    weft_link link;
    bool answered;
    int64_t before;
} question;

/* Relaxed: a counter publishes no other memory, and collective steps order its clearing. */
static int64_t add_here(_Atomic int64_t *counter, int64_t amount)
{
    int64_t before = atomic_load_explicit(counter, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(counter, &before, weft_moved_on(before, amount),
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    return before;
}

static int send_number(const weft_comm *comm, int rank, weft_am_kind kind, int which,
                       int64_t number)
{
    const weft_header header = {.context = weft_comm_context_at(comm, rank),
                                .source = comm->rank,
                                .tag = which,
                                .kind = kind,
                                .size = sizeof number};
    const weft_buffer data = weft_bytes(&number, sizeof number);
    return weft_am_send(weft_group_member(comm->group, rank), &header, &data, NULL);
}

static bool on_message(const weft_packet *packet)
{
    if (weft_am_reassemble(packet)) {
        return true;
    }
    const weft_header *header = packet->header;
    const weft_comm *comm = weft_comm_of_context(header->context);
    weft_counters *counters = &weft_container_of(comm->owner, weft_file, object)->counters;
    int64_t number;
    memcpy(&number, packet->payload, sizeof number);
    if (header->kind == WEFT_AM_COUNTER_ADD) {
        const int64_t before = add_here(&counters->values[header->tag], number);
        weft_insist(send_number(comm, header->source, WEFT_AM_COUNTER_REPLY, header->tag, before));
    } else {
        question *oldest = weft_container_of(weft_list_pop(&counters->questions), question, link);
        oldest->before = number;
        oldest->answered = true;
    }
    return true;
}

static int map(weft_counters *counters)
{
    const int error = weft_window_segment_map(&counters->segment, getpagesize());
    if (error) {
        weft_window_segment_unmap(&counters->segment);
        counters->segment.mapping = NULL;
        return error;
    }
    counters->values = (_Atomic int64_t *)counters->segment.address;
    return MPI_SUCCESS;
}

/* Returns whether the host had room. If not, its other ranks too send messages. */
static bool make_segment(weft_counters *counters)
{
    weft_window_segment *segment = &counters->segment;
    segment->bytes = getpagesize();
    if (weft_window_segment_reserve(segment) == MPI_SUCCESS) {
        if (!weft_window_segment_fill(segment, 0, segment->bytes) && !map(counters)) {
            return true;
        }
        weft_window_segment_release(segment);
    }
    segment->bytes = 0;
    return false;
}

static bool is_beside_holder(const weft_file *file)
{
    return weft_window_segment_reaches(weft_group_member(file->comm->group, 0));
}

void weft_counters_offer(weft_file *file, int64_t findings[WEFT_COUNTERS_FINDINGS])
{
    weft_counters *counters = &file->counters;
    weft_am_set_handler(WEFT_AM_COUNTER_ADD, on_message);
    weft_am_set_handler(WEFT_AM_COUNTER_REPLY, on_message);
    findings[WEFT_COUNTERS_PLACE] = -1;
    findings[WEFT_COUNTERS_OUT_OF_REACH] = !is_beside_holder(file);
    if (file->comm->rank > 0) {
        return;
    }
    counters->values = counters->unshared;
    if (file->comm->size > 1 && make_segment(counters)) {
        findings[WEFT_COUNTERS_PLACE] = (int64_t)counters->segment.place;
    } else {
        findings[WEFT_COUNTERS_OUT_OF_REACH] = file->comm->size > 1;
    }
}

void weft_counters_accept(weft_file *file, const int64_t findings[WEFT_COUNTERS_FINDINGS])
{
    weft_counters *counters = &file->counters;
    const int64_t place = findings[WEFT_COUNTERS_PLACE];
    if (file->comm->rank > 0 && place >= 0 && is_beside_holder(file)) {
        counters->segment = (weft_window_segment){.place = place, .bytes = getpagesize()};
    }
    if (file->comm->rank == 0 && findings[WEFT_COUNTERS_OUT_OF_REACH]) {
        weft_insist(weft_request_new_empty(WEFT_REQUEST_PARENT, file->comm, &counters->serving));
    }
}

void weft_counters_free(weft_file *file)
{
    weft_counters *counters = &file->counters;
    if (counters->serving) {
        weft_request_free(counters->serving);
    }
    weft_window_segment_unmap(&counters->segment);
    if (file->comm->rank == 0 && counters->segment.bytes > 0 && !weft_worker.failed) {
        weft_window_segment_release(&counters->segment);
    }
}

static bool is_answered(const void *asked)
{
    return ((const question *)asked)->answered;
}

static int ask_holder(weft_file *file, int which, int64_t amount, int64_t *before)
{
    question asked = {0};
    WEFT_TRY(send_number(file->comm, 0, WEFT_AM_COUNTER_ADD, which, amount));
    weft_list_append(&file->counters.questions, &asked.link);
    const int error = weft_wait_for(
        is_answered, &asked, &(weft_request){.kind = WEFT_REQUEST_PARENT, .comm = file->comm});
    if (!asked.answered) {
        weft_list_remove(&file->counters.questions, &asked.link);
    }
    *before = asked.before;
    return error;
}

int weft_counter_add(weft_file *file, int which, int64_t amount, int64_t *before)
{
    weft_counters *counters = &file->counters;
    if (!counters->values && counters->segment.bytes > 0) {
        WEFT_TRY(map(counters));
    }
    if (!counters->values) {
        return ask_holder(file, which, amount, before);
    }
    *before = add_here(&counters->values[which], amount);
    /* With no background thread, a rank 0 that only used the counters would never answer. */
    return counters->serving ? weft_progress_once() : MPI_SUCCESS;
}

void weft_counter_clear(weft_file *file, int which)
{
    if (file->comm->rank == 0) {
        atomic_store_explicit(&file->counters.values[which], 0, memory_order_relaxed);
    }
}
