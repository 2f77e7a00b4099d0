#include "p2p/notes.h"

#include "core/handle.h"
#include "p2p/p2p.h"
#include "p2p/peer.h"

/* The range after p2p/partitioned.c's. */
enum {
    FIRST_TAG = MPI_ANY_TAG - 1 - 6 * (1 << 28)
};

uint64_t weft_activity;

static int tag_of(uint32_t topic)
{
    return FIRST_TAG - (int)(topic % WEFT_HANDLE_INDICES);
}

int weft_note_send(weft_comm *comm, int rank, uint32_t topic, const void *data, size_t bytes)
{
    const weft_buffer text = weft_bytes(data, bytes);
    weft_request *send;
    WEFT_TRY(weft_request_new(WEFT_REQUEST_SEND, comm, &text, rank, tag_of(topic), &send));
    const int error = weft_request_keep(send, &text, &send->buffer);
    if (error) {
        weft_request_free(send);
        return error;
    }
    weft_request_detach(send);
    weft_peer_of(weft_other_side(send))->spent += weft_eager_cost(bytes);
    send->length = bytes;
    send->next_packet = WEFT_PACKET_EAGER;
    weft_peer_enqueue(send);
    return MPI_SUCCESS;
}

weft_message *weft_note_find(const weft_comm *comm, int source, uint32_t topic)
{
    weft_message *note = comm ? weft_match_find_held(comm, source, tag_of(topic))
                              : weft_match_find_orphan(source, tag_of(topic));
    return note && note->arrived == note->size ? note : NULL;
}

void weft_note_discard(weft_message *note)
{
    weft_match_release(note);
    weft_peer_refund(note->from, note->size);
    weft_message_free(note);
}
