/* Receives that reduce, where a network card can read their operand from the sender's memory. A
 * short operand is read into scratch, and combined when it is all there. A longer one comes in
 * chunks, each of them such a receive, so that one is combined while the card reads the next. */
#include "p2p/protocol.h"

#include <stdlib.h>

/* The task stands for the receive's own part. */
typedef struct {
    weft_task task;
    weft_request *receive;
    const void *data;
} operand;

static void combine(weft_task *task)
{
    const operand arrived = *weft_container_of(task, operand, task);
    free(weft_container_of(task, operand, task));
    if (!arrived.receive->error) {
        weft_store(arrived.receive, arrived.data, arrived.receive->length);
    }
    weft_request_part_done(arrived.receive);
}

weft_request *weft_operand_receive(weft_request *receive)
{
    /* Scratch of one size is used again, and so is registered only once. */
    const weft_buffer largest = weft_bytes(NULL, WEFT_HOST_CHUNK);
    operand *self = malloc(sizeof *self);
    weft_buffer room;
    weft_request *get;
    if (!self || weft_request_room(receive, &largest, &room) ||
        weft_request_new(WEFT_REQUEST_RECEIVE, receive->comm, &room, receive->rank, receive->tag,
                         &get)) {
        free(self);
        return NULL;
    }
    *self = (operand){{combine}, receive, weft_dense_address(&room, 0)};
    get->length = receive->length;
    get->state = WEFT_RECEIVE_CHUNK;
    get->peer = receive->peer;
    get->header = receive->header;
    weft_request_adopt(receive, get);
    weft_request_suspend(receive, &self->task);
    return get;
}
