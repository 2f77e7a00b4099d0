/* The ranks of other hosts take every message, and answer every receive. */
#include "coll/coll.h"
#include "engine/am.h"
#include "runtime/runtime.h"
#include "scale/other_hosts.h"
#include "scale/stand_ins.h"
#include "transport/ucx/endpoint.h"

enum {
    PACKET_BYTES = 4096,
    MOST_ANSWERS = 1024,
};

traffic network_traffic;

/* The build gives the library's weft_allreduce_numbers this name, so that its votes are seen. */
void real_allreduce_numbers(weft_plan *plan, MPI_Op op, int64_t *values, size_t count);

static struct {
    uint32_t context;
    int tag;
    int64_t numbers[PACKET_BYTES / sizeof(int64_t)];
} vote;

void weft_allreduce_numbers(weft_plan *plan, MPI_Op op, int64_t *values, size_t count)
{
    vote.context = plan->request->comm->context;
    vote.tag = plan->request->tag;
    memcpy(vote.numbers, values, count * sizeof *values);
    real_allreduce_numbers(plan, op, values, count);
}

static struct {
    struct {
        int from;
        weft_header header;
    } waiting[MOST_ANSWERS];
    int count;
} answers;

void rank_take(int rank, const void *head)
{
    const weft_ucx_header *sent = head;
    if (sent->signal & WEFT_SIGNAL_QUESTION) {
        weft_farewell_hear(&weft_ucx_peer_of((weft_process){WEFT_OWN_JOB, rank})->use,
                           WEFT_SIGNAL_ANSWER | WEFT_SIGNAL_FAREWELL);
    }
    weft_header header = sent->header;
    network_traffic.messages += header.kind == WEFT_AM_EAGER || header.kind == WEFT_AM_RTS;
    if (header.kind == WEFT_AM_RTS) {
        weft_insist(answers.count < MOST_ANSWERS ? MPI_SUCCESS : weft_fail_memory(sizeof header));
        header.kind = WEFT_AM_FIN;
        answers.waiting[answers.count].from = rank;
        answers.waiting[answers.count++].header = header;
    }
}

static void deliver(int from, const weft_header *header, const void *payload, size_t length)
{
    weft_network.delivering(&(weft_packet){{WEFT_OWN_JOB, from}, header, payload, length});
}

/* A posted receive that names a rank of another host, or NULL. */
static const weft_request *find_receive(void)
{
    const weft_table *posted = &weft_worker.match.posted;
    for (size_t bucket = 0; bucket < (size_t)1 << posted->bits; bucket++) {
        for (weft_entry *entry = posted->buckets[bucket]; entry; entry = entry->collision) {
            const weft_request *receive = weft_container_of(entry, weft_request, entry);
            if (receive->rank >= 0 &&
                weft_transport_is_network(weft_group_member(receive->comm->peers, receive->rank))) {
                return receive;
            }
        }
    }
    return NULL;
}

static void answer(const weft_request *receive)
{
    static const char zeros[PACKET_BYTES];
    const int from = weft_group_member(receive->comm->peers, receive->rank).rank;
    const size_t bytes = receive->buffer.bytes;
    weft_header header = {receive->comm->context, receive->rank, receive->tag, 0,
                          WEFT_AM_EAGER,          bytes};
    const bool is_vote = header.context == vote.context && header.tag == vote.tag;
    size_t sent = 0;
    do {
        const size_t length = weft_min(bytes - sent, PACKET_BYTES);
        deliver(from, &header, is_vote ? (const void *)vote.numbers : zeros, length);
        header.kind = WEFT_AM_MORE;
        sent += length;
    } while (sent < bytes);
}

unsigned ranks_answer(void)
{
    if (!weft_network.delivering) {
        return 0;
    }
    if (answers.count > 0) {
        const weft_header header = answers.waiting[--answers.count].header;
        deliver(answers.waiting[answers.count].from, &header, NULL, 0);
        return 1;
    }
    const weft_request *receive = find_receive();
    if (receive) {
        answer(receive);
    }
    return receive != NULL;
}
