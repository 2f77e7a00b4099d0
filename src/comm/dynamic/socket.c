#include "comm/dynamic/socket.h"

#include "base/clock.h"
#include "base/error.h"
#include "p2p/p2p.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

typedef struct {
    const weft_socket *connection;
    short events;
} awaited;

static bool is_ready(const awaited *wanted)
{
    return poll(&(struct pollfd){wanted->connection->descriptor, wanted->events, 0}, 1, 0) > 0;
}

static int reason_to_stop(const weft_socket *connection)
{
    if (connection->deadline && weft_now() >= connection->deadline) {
        return weft_fail(connection->error_class,
                         "the other side has not come in time. Check that it calls MPI_Comm_accept "
                         "or MPI_Comm_connect, or give more seconds in the info key \"timeout\".");
    }
    return connection->interruption ? connection->interruption(connection->context) : MPI_SUCCESS;
}

static bool is_over(const void *context)
{
    const awaited *wanted = context;
    return is_ready(wanted) || reason_to_stop(wanted->connection) != MPI_SUCCESS;
}

int weft_socket_wait(const weft_socket *connection, short events)
{
    const awaited wanted = {connection, events};
    WEFT_TRY(weft_wait_for_descriptor((struct pollfd){connection->descriptor, events, 0}, is_over,
                                      &wanted));
    return is_ready(&wanted) ? MPI_SUCCESS : reason_to_stop(connection);
}

/* Takes what send or recv returned. */
static int count_moved(const weft_socket *connection, ssize_t result, size_t *moved)
{
    if (result == 0 || (result < 0 && errno != EAGAIN && errno != EINTR)) {
        return weft_fail(connection->error_class,
                         "the connection to the other side has failed: %s. Check that its process "
                         "still runs, and has not closed its port or socket.",
                         result == 0 ? "it was closed" : strerror(errno));
    }
    *moved += result > 0 ? result : 0;
    return MPI_SUCCESS;
}

int weft_socket_swap(const weft_socket *connection, const void *out, size_t out_bytes, void *in,
                     size_t in_bytes)
{
    size_t sent = 0;
    size_t received = 0;
    while (sent < out_bytes || received < in_bytes) {
        const int events = (sent < out_bytes ? POLLOUT : 0) | (received < in_bytes ? POLLIN : 0);
        WEFT_TRY(weft_socket_wait(connection, (short)events));
        if (sent < out_bytes) {
            const ssize_t result = send(connection->descriptor, (const char *)out + sent,
                                        out_bytes - sent, MSG_DONTWAIT | MSG_NOSIGNAL);
            WEFT_TRY(count_moved(connection, result, &sent));
        }
        if (received < in_bytes) {
            const ssize_t result = recv(connection->descriptor, (char *)in + received,
                                        in_bytes - received, MSG_DONTWAIT);
            WEFT_TRY(count_moved(connection, result, &received));
        }
    }
    return MPI_SUCCESS;
}
