#include "comm/exchange.h"

#include "coll/coll.h"
#include "core/error.h"
#include "p2p/p2p.h"

#include <limits.h>
#include <stdlib.h>

/* They begin at INT_MIN, below those of the collectives. */
enum {
    SWAP_TAGS = 1 << 27
};

int weft_gather_from_all(weft_comm *comm, const void *mine, size_t bytes, void **all)
{
    const size_t own = comm->size * bytes;
    const size_t remote = comm->local ? comm->peers->size * bytes : 0;
    *all = calloc(1, own + remote);
    if (!*all) {
        return weft_fail_memory(own + remote);
    }
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, comm));
    weft_allgather(&plan, weft_bytes(mine, bytes), weft_bytes(*all, own));
    if (comm->local) {
        weft_plan_wait(&plan);
        weft_inter_allgather(&plan, weft_bytes(mine, bytes),
                             weft_bytes((char *)*all + own, remote));
    }
    return weft_plan_finish(&plan);
}

int weft_swap(weft_comm *comm, int tag, const void *out, size_t out_bytes, int to, void *in,
              size_t in_bytes, int from)
{
    const weft_buffer outgoing = weft_bytes(out, out_bytes);
    const weft_buffer incoming = weft_bytes(in, in_bytes);
    const int hidden_tag = INT_MIN + tag % SWAP_TAGS;
    weft_request *send;
    weft_request *receive;
    WEFT_TRY(weft_request_new(WEFT_REQUEST_SEND, comm, &outgoing, to, hidden_tag, &send));
    int error = weft_request_new(WEFT_REQUEST_RECEIVE, comm, &incoming, from, hidden_tag, &receive);
    if (!error) {
        weft_receive_start(receive);
        weft_send_start(send, WEFT_SEND_NONBLOCKING);
        weft_wait(receive);
        weft_wait(send);
        error = receive->error ? receive->error : send->error;
        weft_request_free(receive);
    }
    weft_request_free(send);
    return error;
}
