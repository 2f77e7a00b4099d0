#include "p2p/protocol.h"

#include "p2p/p2p.h"

int64_t weft_outstanding_in_job(void)
{
    int64_t sum = weft_worker.filling_detached;
    WEFT_FOR_EACH_RANK(entry, &weft_worker.jobs[WEFT_OWN_JOB].peers) {
        sum += ((const weft_peer *)entry->record)->outstanding;
    }
    return sum;
}

int weft_start_part(weft_request *parent, weft_request_kind kind, weft_comm *comm,
                    const weft_buffer *buffer, int rank, int tag)
{
    weft_request *part;
    WEFT_TRY(weft_request_new(kind, comm, buffer, rank, tag, &part));
    weft_request_adopt(parent, part);
    if (kind == WEFT_REQUEST_SEND) {
        weft_send_start(part, WEFT_SEND_NONBLOCKING);
    } else {
        weft_receive_start(part);
    }
    return MPI_SUCCESS;
}

int weft_p2p_start(void)
{
    weft_match_start();
    weft_rendezvous_start();
    weft_am_set_handler(WEFT_AM_EAGER, weft_on_envelope);
    weft_am_set_handler(WEFT_AM_RTS, weft_on_envelope);
    weft_am_set_handler(WEFT_AM_CREDIT, weft_on_credit);
    return weft_worker_start();
}

void weft_p2p_stop(void)
{
    weft_copying_stop();
    weft_worker_stop(weft_match_stop);
}
