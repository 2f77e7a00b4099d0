#include "launcher/local/handshake.h"

#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/select.h>
#include <sys/socket.h>

/* What mpirun has inherited does not close on exec. */
static bool is_own_listener(int descriptor)
{
    int listens = 0;
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    return listens && fcntl(descriptor, F_GETFD) == FD_CLOEXEC;
}

void handshake_limit_time(void)
{
    const int hour = 3600;
    const struct timeval second = {.tv_sec = 1};
    for (int descriptor = 0; descriptor < FD_SETSIZE; descriptor++) {
        if (is_own_listener(descriptor)) {
            setsockopt(descriptor, IPPROTO_TCP, TCP_DEFER_ACCEPT, &hour, sizeof hour);
            setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &second, sizeof second);
            return;
        }
    }
}

static bool has_time_limit(int descriptor)
{
    struct timeval limit = {0};
    getsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &limit, &(socklen_t){sizeof limit});
    return limit.tv_sec > 0;
}

/* PMIx reads a handshake, and nothing else, with MSG_WAITALL. It tries again after a short read,
 * and PMIx 5 also after the EAGAIN that says that the socket's time is up. It gives up at any other
 * error. So mpirun has a recv of its own, which PMIx's library finds before the C library's. */
__attribute__((visibility("default"))) ssize_t
handshake_receive(int descriptor, void *buffer, size_t length, int flags) __asm__("recv");

ssize_t handshake_receive(int descriptor, void *buffer, size_t length, int flags)
{
    const ssize_t received = recvfrom(descriptor, buffer, length, flags, NULL, NULL);
    const bool is_short = received < 0 ? errno == EAGAIN : (size_t)received < length;
    if (is_short && (flags & MSG_WAITALL) && has_time_limit(descriptor)) {
        errno = ETIMEDOUT;
        return -1;
    }
    return received;
}
