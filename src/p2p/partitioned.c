#include "p2p/partitioned.h"

#include "base/error.h"
#include "engine/tags.h"
#include "p2p/p2p.h"

#include <stdlib.h>

/* The program's tags wrap round at a prime, so that those which differ in one high bit stay apart.
 */
enum {
    TAGS = WEFT_TAGS_IN_RANGE / 2 - 39
};

enum {
    TURNS_A_MARK = 16
};

typedef struct {
    size_t bytes;
    int partitions;
    int tag;
    uint32_t context;
    uint32_t padding;
} greeting;

/* One of the sender's partitions. It is `due` in a send from being marked ready, and in a receive
 * from being posted until it has arrived. */
typedef struct {
    weft_task task;
    weft_request *receive;
    bool due;
    int arrived; /* of a receive: so many pieces, from this one on, are known to have arrived */
} piece;

struct weft_partitioned {
    weft_persistent persistent;
    weft_request_kind kind;
    weft_buffer data;
    int rank;
    greeting ours;
    greeting theirs;
    weft_request *greetings; /* until both have been delivered */
    weft_task task;
    bool freed; /* by the program, before that */
    int error;  /* of every start */

    weft_comm *channel;
    piece *pieces;
    int unready; /* partitions of a send, in this start */
};

static bool sends(const weft_partitioned *self)
{
    return self->kind == WEFT_REQUEST_SEND;
}

static size_t partition_bytes(const greeting *side)
{
    return side->bytes / side->partitions;
}

static int make_pieces(weft_partitioned *self)
{
    return WEFT_ALLOCATE(self->pieces, (sends(self) ? self->ours : self->theirs).partitions);
}

static void send_piece(weft_partitioned *self, int number)
{
    weft_request *whole = self->persistent.active;
    const size_t bytes = partition_bytes(&self->ours);
    const weft_buffer data = weft_slice(self->data, number * bytes, bytes);
    if (self->rank != MPI_PROC_NULL && !self->error &&
        !weft_send_now(self->channel, &data, 0, number)) {
        weft_request_set_error(
            whole, weft_start_part(whole, WEFT_REQUEST_SEND, self->channel, &data, 0, number));
    }
}

static void send_pieces(weft_partitioned *self)
{
    for (int number = 0; number < self->ours.partitions; number++) {
        if (self->pieces[number].due) {
            send_piece(self, number);
        }
    }
}

static void on_arrived(weft_task *task)
{
    piece *arrived = weft_container_of(task, piece, task);
    arrived->due = false;
    weft_request_part_done(arrived->receive);
}

static int receive_piece(weft_partitioned *self, int number)
{
    const size_t bytes = partition_bytes(&self->theirs);
    const weft_buffer into =
        weft_slice(self->data, weft_min(number * bytes, self->data.bytes), bytes);
    weft_request *receive;
    WEFT_TRY(
        weft_request_new(WEFT_REQUEST_RECEIVE, self->channel, &into, self->rank, number, &receive));
    self->pieces[number] = (piece){.task = {on_arrived}, .receive = receive, .due = true};
    weft_request_adopt(self->persistent.active, receive);
    receive->pending++;
    weft_request_suspend(receive, &self->pieces[number].task);
    weft_receive_start(receive);
    return MPI_SUCCESS;
}

static int receive_pieces(weft_partitioned *self)
{
    weft_request *whole = self->persistent.active;
    whole->length = self->theirs.bytes;
    if (self->theirs.bytes > self->data.bytes) {
        whole->error = weft_fail(MPI_ERR_TRUNCATE,
                                 "the partitioned message from rank %d (tag %d) has %zu bytes, but "
                                 "the buffer holds %zu. Give both sides the same total size.",
                                 self->rank, self->ours.tag, self->theirs.bytes, self->data.bytes);
    }
    for (int number = 0; number < self->theirs.partitions; number++) {
        WEFT_TRY(receive_piece(self, number));
    }
    return MPI_SUCCESS;
}

/* Does what a start could not do before the greetings. The request's own part ends once all of its
 * pieces are under way. */
static void set_off(weft_partitioned *self)
{
    weft_request *whole = self->persistent.active;
    weft_request_set_error(whole, self->error);
    if (sends(self)) {
        send_pieces(self);
    } else if (!self->error) {
        weft_request_set_error(whole, receive_pieces(self));
    }
    if (self->unready == 0) {
        weft_request_part_done(whole);
    }
}

static int start(weft_persistent *persistent, weft_request **made)
{
    weft_partitioned *self = (weft_partitioned *)persistent;
    const int tag = self->rank == MPI_PROC_NULL ? MPI_ANY_TAG : self->ours.tag;
    WEFT_TRY(sends(self) ? MPI_SUCCESS : weft_buffer_fence(&self->data));
    WEFT_TRY(weft_request_new(self->kind, persistent->comm, &self->data, self->rank, tag, made));
    persistent->active = *made;
    weft_background_expect(sends(self) ? 0 : self->data.bytes);
    if (sends(self)) {
        self->unready = self->ours.partitions;
        memset(self->pieces, 0, self->ours.partitions * sizeof *self->pieces);
    }
    if (!self->greetings) {
        set_off(self);
    }
    return MPI_SUCCESS;
}

/* Its greeting still takes its turn in matching, so the rest may have to wait for that. */
static void destroy(weft_persistent *persistent)
{
    weft_partitioned *self = (weft_partitioned *)persistent;
    self->freed = true;
    if (self->greetings) {
        return;
    }
    if (self->channel) {
        weft_comm_release(self->channel);
    }
    weft_comm_release(persistent->comm);
    weft_datatype_release(self->data.type);
    free(self->pieces);
    free(self);
}

static int read_greeting(weft_partitioned *self)
{
    if (self->theirs.tag != self->ours.tag) {
        return weft_fail(MPI_ERR_TAG,
                         "the partitioned operation with tag %d has met rank %d's with tag %d. "
                         "Choose tags that do not differ by a multiple of %d.",
                         self->ours.tag, self->rank, self->theirs.tag, TAGS);
    }
    if (!sends(self)) {
        return make_pieces(self);
    }
    self->channel->peers_context = self->theirs.context;
    return MPI_SUCCESS;
}

static void on_greeted(weft_task *task)
{
    weft_partitioned *self = weft_container_of(task, weft_partitioned, task);
    self->error = self->greetings->error ? self->greetings->error : read_greeting(self);
    weft_request_free(self->greetings);
    self->greetings = NULL;
    if (self->freed) {
        destroy(&self->persistent);
    } else if (self->persistent.active) {
        set_off(self);
    }
}

/* A receiver's channel has the communicator's peers. A sender's has its receiver alone. */
static int open_channel(weft_partitioned *self)
{
    const weft_comm *comm = self->persistent.comm;
    static uint32_t channels;
    WEFT_TRY(weft_comm_new(weft_seed(WEFT_SEED_CHANNEL, channels++), &self->channel));
    weft_comm *channel = self->channel;
    channel->rank = comm->rank;
    self->ours.context = channel->context;
    if (!sends(self)) {
        channel->peers = channel->group = weft_group_retain(comm->peers);
        return MPI_SUCCESS;
    }
    WEFT_TRY(weft_group_of_range(weft_group_member(comm->peers, self->rank), 1, &channel->group));
    channel->peers = channel->group;
    return MPI_SUCCESS;
}

static int greeting_tag(const weft_partitioned *self, bool from_sender)
{
    return weft_internal_tag(WEFT_TAGS_PARTITIONED, 2 * (self->ours.tag % TAGS) + from_sender);
}

static int greet(weft_partitioned *self)
{
    weft_comm *comm = self->persistent.comm;
    const weft_buffer ours = weft_bytes(&self->ours, sizeof self->ours);
    const weft_buffer theirs = weft_bytes(&self->theirs, sizeof self->theirs);
    WEFT_TRY(open_channel(self));
    WEFT_TRY(weft_request_new_empty(WEFT_REQUEST_PARENT, comm, &self->greetings));
    weft_request *both = self->greetings;
    both->pending++; /* until both have started */
    weft_request_suspend(both, &self->task);
    weft_request_set_error(
        both, weft_send_for(both, &ours, false, self->rank, greeting_tag(self, sends(self))));
    weft_request_end_part(both, weft_start_part(both, WEFT_REQUEST_RECEIVE, comm, &theirs,
                                                self->rank, greeting_tag(self, !sends(self))));
    return MPI_SUCCESS;
}

int weft_partitioned_new(weft_request_kind kind, weft_comm *comm, const weft_buffer *data,
                         int partitions, int rank, int tag, weft_persistent **made)
{
    weft_partitioned *self;
    WEFT_TRY(WEFT_ALLOCATE(self, 1));
    *self = (weft_partitioned){
        .persistent = {.start = start, .destroy = destroy, .comm = comm},
        .kind = kind,
        .data = *data,
        .rank = rank,
        .ours = {.bytes = data->bytes, .partitions = partitions, .tag = tag},
        .task = {on_greeted},
    };
    weft_comm_retain(comm);
    weft_datatype_retain(data->type);
    int error = sends(self) ? make_pieces(self) : MPI_SUCCESS;
    if (!error && rank != MPI_PROC_NULL) {
        error = greet(self);
    }
    if (error) {
        destroy(&self->persistent);
        return error;
    }
    *made = &self->persistent;
    return MPI_SUCCESS;
}

weft_partitioned *weft_partitioned_of(weft_persistent *persistent, weft_request_kind kind)
{
    weft_partitioned *self = (weft_partitioned *)persistent;
    return persistent && persistent->start == start && self->kind == kind ? self : NULL;
}

static int check_number(const weft_partitioned *self, int number)
{
    if (number >= 0 && number < self->ours.partitions) {
        return MPI_SUCCESS;
    }
    return weft_fail(MPI_ERR_ARG, "there is no partition %d. Pass one from 0 to %d.", number,
                     self->ours.partitions - 1);
}

static int mark(weft_partitioned *self, int number)
{
    WEFT_TRY(check_number(self, number));
    if (self->pieces[number].due) {
        return weft_fail(MPI_ERR_ARG,
                         "partition %d is ready already. Mark each one once after each MPI_Start.",
                         number);
    }
    self->pieces[number].due = true;
    return MPI_SUCCESS;
}

static int mark_all(weft_partitioned *self, const int *list, int first, int64_t count)
{
    for (int i = 0; i < count; i++) {
        const int error = mark(self, list ? list[i] : first + i);
        if (error) {
            while (i-- > 0) {
                self->pieces[list ? list[i] : first + i].due = false;
            }
            return error;
        }
    }
    self->unready -= (int)count;
    return MPI_SUCCESS;
}

int weft_partitions_ready(weft_partitioned *send, const int *list, int first, int64_t count)
{
    WEFT_TRY(weft_buffer_fence(&send->data));
    WEFT_TRY(mark_all(send, list, first, count));
    weft_background_expect(count * partition_bytes(&send->ours));
    if (!send->greetings && count > 0) {
        for (int i = 0; i < count; i++) {
            send_piece(send, list ? list[i] : first + i);
        }
        if (send->unready == 0) {
            weft_request_part_done(send->persistent.active);
        }
    }
    /* The program may call nothing else for a while, so earlier partitions are helped on here. */
    weft_progress_while_moving(TURNS_A_MARK);
    return MPI_SUCCESS;
}

static bool has_arrived(const weft_partitioned *self, int partition)
{
    if (self->greetings || self->theirs.bytes == 0 || self->error) {
        return weft_request_complete(self->persistent.active);
    }
    /* One that has no data, or lies past the message's end, goes with the sender's nearest. */
    const size_t bytes = partition_bytes(&self->ours);
    const size_t last_byte = self->theirs.bytes - 1;
    const size_t begin = weft_min(partition * bytes, last_byte);
    const size_t end = weft_min(begin + weft_max(bytes, 1) - 1, last_byte);
    const size_t each = partition_bytes(&self->theirs);
    piece *first = &self->pieces[begin / each];
    const int count = (int)(end / each - begin / each) + 1;
    while (first->arrived < count && !first[first->arrived].due) {
        first->arrived++;
    }
    return first->arrived >= count;
}

int weft_partition_arrived(const weft_partitioned *receive, int partition, int *arrived)
{
    WEFT_TRY(check_number(receive, partition));
    *arrived = has_arrived(receive, partition);
    return *arrived ? receive->persistent.active->error : MPI_SUCCESS;
}
