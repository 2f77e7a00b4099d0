/* Point-to-point messages. Every send is synchronous, and a control message ahead of it says what
 * it is. */
#include "base/clock.h"
#include "check/amount.h"
#include "check/parts.h"
#include "object/handle.h"
#include "runtime/runtime.h"

enum {
    PATIENCE_SECONDS = 10
};

typedef struct {
    weft_amount amount;
    weft_witness witness;
} send_record;

static void start_send(weft_origin origin, weft_request *send, weft_send_mode mode,
                       const weft_buffer *data)
{
    /* Another job may run without checks, and would keep a control message for ever. */
    if (send->rank == MPI_PROC_NULL ||
        weft_group_member(send->comm->peers, send->rank).job != WEFT_OWN_JOB) {
        weft_send_start(send, mode);
        return;
    }
    const weft_phrase deed =
        weft_phrase_of("sends %s to rank %d of %s, with tag %d", weft_amount_text(data).text,
                       send->rank, weft_plain_name(send->comm).text, send->tag);
    const send_record record = {weft_amount_of(data->type, data->bytes),
                                weft_witness_of(origin, deed)};
    weft_send_start_with_control(send, &record, sizeof record);
}

void weft_messages_send(weft_request *send, const weft_buffer *data)
{
    start_send(weft_origin_here(), send, WEFT_SEND_NONBLOCKING, data);
}

void weft_checked_send(const void *caller, weft_request *send, weft_send_mode mode,
                       bool handed_over)
{
    const weft_origin origin = weft_origin_from(caller);
    if (handed_over) {
        weft_watch_begin(send, origin, &(weft_watched){.buffer = send->buffer},
                         send->rank != MPI_PROC_NULL);
    }
    start_send(origin, send, mode, &send->buffer);
}

void weft_checked_exchange(const void *caller, weft_request *receive, weft_buffer sent, int dest,
                           bool handed_over)
{
    weft_watched buffers[2];
    size_t count = 0;
    if (receive->rank != MPI_PROC_NULL) {
        buffers[count++] = (weft_watched){.buffer = receive->buffer, .filled = true};
    }
    if (dest != MPI_PROC_NULL && !weft_same_place(&sent, &receive->buffer)) {
        buffers[count++] = (weft_watched){.buffer = sent};
    }
    receive->origin = weft_origin_from(caller);
    weft_watch_begin(handed_over ? receive : NULL, receive->origin, buffers, count);
}

void weft_checked_receive(const void *caller, weft_request *receive, bool handed_over)
{
    weft_checked_exchange(caller, receive, receive->buffer, MPI_PROC_NULL, handed_over);
}

/* A send that was cancelled leaves its control message behind, so the last under a transfer's name
 * is its own. */
static const send_record *record_for(const weft_comm *comm, int source, uint32_t transfer)
{
    const weft_message *oldest = weft_control_find(comm, source, transfer);
    return oldest ? (const send_record *)weft_container_of(oldest->entry.older, weft_message, entry)
                        ->data
                  : NULL;
}

void weft_messages_matched(const weft_request *receive, uint32_t transfer)
{
    const send_record *record =
        receive->tag >= 0 ? record_for(receive->comm, receive->rank, transfer) : NULL;
    if (!record) {
        return;
    }
    const weft_buffer *into = &receive->buffer;
    if (into->bytes > 0 &&
        !weft_amounts_agree(record->amount, weft_amount_of(into->type, receive->length))) {
        const weft_witness receiver = weft_witness_of(
            receive->origin, weft_phrase_of("receives it as %s", weft_amount_text(into).text));
        weft_fault(
            "a send and its receive have different type signatures.", &record->witness, &receiver,
            "MPI converts nothing. Give both sides the same basic types, in the same order.");
    }
    for (weft_message *read; (read = weft_control_find(receive->comm, receive->rank, transfer));) {
        weft_control_discard(read);
    }
}

/* NULL unless it is a message of the program's. */
static const weft_witness *sender_of(const weft_message *message)
{
    const weft_envelope envelope = message->entry.envelope;
    const send_record *record = envelope.tag >= 0 && !message->eager
                                    ? record_for(message->comm, envelope.source, message->transfer)
                                    : NULL;
    return record ? &record->witness : NULL;
}

static void add_unreceived(const weft_message *message, void *digest)
{
    const weft_witness *sender = sender_of(message);
    if (sender) {
        weft_witness witness = *sender;
        witness.deed = weft_phrase_of("%.220s, which is never received", sender->deed.text);
        weft_digest_add(digest, WEFT_KIND_MESSAGE, &witness);
    }
}

void weft_messages_list_unreceived(weft_digest *digest)
{
    weft_match_each_unexpected(add_unreceived, digest);
    for (uint32_t index = 0; index < weft_handles.used; index++) {
        const weft_message *probed =
            weft_handle_object(weft_handles.slots[index].handle, WEFT_KIND_MESSAGE);
        if (probed) {
            add_unreceived(probed, digest);
        }
    }
}

/* A message that was held at one look, and may be at the next. */
typedef struct {
    const weft_message *message;
    uint32_t transfer;
} suspect;

typedef struct {
    suspect old;
    suspect new;
    const weft_witness *found;
} lookout;

static void look_at(const weft_message *message, void *context)
{
    lookout *look = context;
    if (sender_of(message)) {
        look->new = (suspect){message, message->transfer};
        if (message == look->old.message && message->transfer == look->old.transfer) {
            look->found = sender_of(message);
        }
    }
}

/* Ranks that poll, or have other threads, may yet act, so no deadlock among them can be proved. A
 * rank says this once, and each a second later than the one before. */
void weft_messages_linger(void)
{
    static int64_t due;
    static lookout look;
    if (weft_worker.match.unexpected_length == 0 || weft_now() < due) {
        return;
    }
    look = (lookout){.old = look.new};
    weft_match_each_unexpected(look_at, &look);
    const int64_t patience = (PATIENCE_SECONDS + (int64_t)weft_here.rank) * WEFT_SECOND;
    due = look.found ? INT64_MAX : weft_now() + (look.new.message ? patience : WEFT_SECOND);
    if (look.found) {
        FILE *out = weft_report_begin("note: a message has long been waiting for its receive.");
        weft_witness_print(out, look.found, "");
        weft_report_end(out, "That need not be a fault. But --check buffers no send, so if the job "
                             "hangs only with --check, it depends on that one being buffered.");
    }
}
