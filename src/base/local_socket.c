#include "base/local_socket.h"

#include "base/descriptor.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* A message of one byte with room for two descriptors. */
typedef struct {
    struct msghdr header;
    struct iovec vector;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int[2]))];
} message;

static struct msghdr *prepare(message *empty)
{
    *empty = (message){.vector = {&empty->byte, 1}};
    empty->header.msg_iov = &empty->vector;
    empty->header.msg_iovlen = 1;
    empty->header.msg_control = empty->control;
    empty->header.msg_controllen = sizeof empty->control;
    return &empty->header;
}

static socklen_t address_of(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "%s", name);
    return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1);
}

static void close_keeping_errno(int file)
{
    const int saved = errno;
    close(file);
    errno = saved;
}

static bool is_own_user(int connection)
{
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

int weft_socket_listen(const char *name)
{
    struct sockaddr_un address;
    const socklen_t length = address_of(name, &address);
    const int listener =
        weft_descriptor_raised(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (listener >= 0 && (bind(listener, (struct sockaddr *)&address, length) != 0 ||
                          listen(listener, SOMAXCONN) != 0)) {
        close_keeping_errno(listener);
        return -1;
    }
    return listener;
}

bool weft_socket_give_files(int listener, const int files[2])
{
    const int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0) {
        return errno == EAGAIN || errno == ECONNABORTED;
    }
    message gift;
    struct msghdr *header = prepare(&gift);
    struct cmsghdr *rights = CMSG_FIRSTHDR(header);
    rights->cmsg_len = CMSG_LEN(sizeof(int[2]));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), files, sizeof(int[2]));
    if (is_own_user(connection)) {
        TEMP_FAILURE_RETRY(sendmsg(connection, header, MSG_NOSIGNAL));
    }
    close(connection);
    return true;
}

/* Returns 0, or a value for errno. */
static int receive_files(int connection, int files[2])
{
    if (!is_own_user(connection)) {
        return EACCES;
    }
    message gift;
    struct msghdr *header = prepare(&gift);
    const ssize_t length = TEMP_FAILURE_RETRY(recvmsg(connection, header, MSG_CMSG_CLOEXEC));
    if (length != 1) {
        return length == 0 ? ECONNRESET : errno;
    }
    const struct cmsghdr *rights = CMSG_FIRSTHDR(header);
    int received[2] = {-1, -1};
    if (rights) {
        memcpy(received, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    }
    files[0] = weft_descriptor_raised(received[0]);
    files[1] = weft_descriptor_raised(received[1]);
    return files[0] < 0 || files[1] < 0 ? EMFILE : 0;
}

bool weft_socket_fetch_files(const char *name, int files[2])
{
    struct sockaddr_un address;
    const socklen_t length = address_of(name, &address);
    const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0) {
        return false;
    }
    const bool connected =
        TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, length)) == 0;
    const int problem = connected ? receive_files(connection, files) : errno;
    close(connection);
    errno = problem;
    return problem == 0;
}
