#include "comm/dynamic/listener.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "base/random.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOOPBACK "127.0.0.1"

enum {
    PROOF_SECONDS = 10 /* for which a silent caller holds up the others */
};

/* What a name says, in its order. */
typedef struct {
    char host[256];
    char address[256];
    char number[16];
    uint64_t password;
    uint64_t reply;
} port_details;

typedef struct {
    weft_link link;
    size_t references; /* the list's, and those of calls that wait on it */
    int socket;
    port_details details;
} listener;

static weft_list listeners;

static int read_name(const char *name, port_details *details)
{
    char secrets[2][17];
    int length = 0;
    sscanf(name, "weft/%255[^/]/%255[^/]/%15[0-9]/%16[0-9a-f]-%16[0-9a-f]%n", details->host,
           details->address, details->number, secrets[0], secrets[1], &length);
    if (length == 0) {
        return weft_fail(MPI_ERR_PORT,
                         "\"%.200s\" is not the name of a port. Pass one from MPI_Open_port.",
                         name);
    }
    details->password = strtoull(secrets[0], NULL, 16);
    details->reply = strtoull(secrets[1], NULL, 16);
    return MPI_SUCCESS;
}

static int find(const char *name, listener **found)
{
    port_details details;
    WEFT_TRY(read_name(name, &details));
    for (weft_link *link = listeners.first; link; link = link->next) {
        *found = weft_container_of(link, listener, link);
        if ((*found)->details.password == details.password) {
            return MPI_SUCCESS;
        }
    }
    return weft_fail(MPI_ERR_PORT,
                     "port %s on %s is not open in this process. Pass a name that MPI_Open_port "
                     "gave to this process, and that it has not closed.",
                     details.number, details.host);
}

static int resolve(const char *address, const char *number, int error_class,
                   struct addrinfo **found)
{
    const struct addrinfo wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    const int status = getaddrinfo(address, number, &wanted, found);
    if (status != 0) {
        return weft_fail(error_class,
                         "cannot find port %.20s of \"%.200s\": %s. Give MPI_Open_port an address "
                         "that both sides know, in the info key \"ip_address\".",
                         number, address, gai_strerror(status));
    }
    return MPI_SUCCESS;
}

static int new_socket(const struct addrinfo *address)
{
    const int made = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int yes = 1;
    if (made >= 0) {
        setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
        setsockopt(made, SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof yes);
        setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    }
    return made;
}

static int start_listening(listener *port, const char *address, const char *number)
{
    struct addrinfo *found;
    WEFT_TRY(resolve(address, number, MPI_ERR_INFO_VALUE, &found));
    port->socket = new_socket(found);
    socklen_t length = found->ai_addrlen;
    int error = MPI_SUCCESS;
    if (port->socket < 0 || bind(port->socket, found->ai_addr, length) != 0 ||
        listen(port->socket, SOMAXCONN) != 0 ||
        getsockname(port->socket, found->ai_addr, &length) != 0) {
        error = weft_fail(MPI_ERR_PORT,
                          "cannot listen on port %.20s of %.200s: %s. Check the info keys "
                          "\"ip_address\" and \"ip_port\", and ulimit -n.",
                          number, address, strerror(errno));
    } else {
        getnameinfo(found->ai_addr, length, NULL, 0, port->details.number,
                    sizeof port->details.number, NI_NUMERICSERV);
    }
    freeaddrinfo(found);
    return error;
}

static void release(listener *port)
{
    if (--port->references == 0) {
        close(port->socket);
        free(port);
    }
}

int weft_listener_open(const char *address, const char *number, bool for_other_hosts,
                       weft_port_name name)
{
    listener *port;
    WEFT_TRY(WEFT_ALLOCATE(port, 1));
    *port = (listener){.references = 1, .socket = -1};
    address = address ? address : for_other_hosts ? "0.0.0.0" : LOOPBACK;
    const int error = start_listening(port, address, number ? number : "0");
    if (error) {
        release(port);
        return error;
    }
    weft_list_append(&listeners, &port->link);
    port->details.password = weft_random();
    port->details.reply = weft_random();
    const bool is_every_address = strcmp(address, "0.0.0.0") == 0 || strcmp(address, "::") == 0;
    snprintf(name, sizeof(weft_port_name), "weft/%s/%.255s/%s/%016" PRIx64 "-%016" PRIx64,
             weft_host_name(), is_every_address ? weft_host_name() : address, port->details.number,
             port->details.password, port->details.reply);
    return MPI_SUCCESS;
}

static void shut(listener *port)
{
    shutdown(port->socket, SHUT_RDWR); /* It ends other threads' waits, and callers' too. */
    weft_list_remove(&listeners, &port->link);
    release(port);
}

int weft_listener_close(const char *name)
{
    listener *port;
    WEFT_TRY(find(name, &port));
    shut(port);
    return MPI_SUCCESS;
}

void weft_listeners_stop(void)
{
    for (weft_link *link = listeners.first, *next; link; link = next) {
        next = link->next;
        shut(weft_container_of(link, listener, link));
    }
}

/* A caller may have given up while it waited, so it confirms that it has heard the reply. */
static bool is_genuine(const listener *port, int caller)
{
    weft_socket connection = {.descriptor = caller, .error_class = MPI_ERR_PORT};
    connection.deadline = weft_now() + (int64_t)PROOF_SECONDS * WEFT_SECOND;
    uint64_t password = 0;
    if (weft_socket_swap(&connection, NULL, 0, &password, sizeof password) != MPI_SUCCESS ||
        password != port->details.password) {
        return false;
    }
    connection.deadline = 0;
    char confirmation;
    return weft_socket_swap(&connection, &port->details.reply, sizeof port->details.reply,
                            &confirmation, 1) == MPI_SUCCESS;
}

static int await_caller(const listener *port, weft_socket *connection)
{
    weft_socket listening = *connection;
    listening.descriptor = port->socket;
    for (;;) {
        WEFT_TRY(weft_socket_wait(&listening, POLLIN));
        const int caller = accept4(port->socket, NULL, NULL, SOCK_CLOEXEC);
        if (caller >= 0 && is_genuine(port, caller)) {
            connection->descriptor = caller;
            return MPI_SUCCESS;
        }
        if (caller >= 0) {
            close(caller);
        } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
            return weft_fail(connection->error_class,
                             "cannot accept on port %s: %s. Keep it open, and check ulimit -n.",
                             port->details.number,
                             errno == EINVAL ? "it has been closed" : strerror(errno));
        }
    }
}

int weft_listener_accept(const char *name, weft_socket *connection)
{
    listener *port;
    WEFT_TRY(find(name, &port));
    port->references++;
    const int error = await_caller(port, connection);
    release(port);
    return error;
}

static int connect_to(const struct addrinfo *address, const port_details *details,
                      weft_socket *connection)
{
    connection->descriptor = new_socket(address);
    int problem = 0;
    if (connection->descriptor < 0 ||
        connect(connection->descriptor, address->ai_addr, address->ai_addrlen) != 0) {
        problem = errno;
    }
    if (problem == EINPROGRESS) {
        WEFT_TRY(weft_socket_wait(connection, POLLOUT));
        getsockopt(connection->descriptor, SOL_SOCKET, SO_ERROR, &problem,
                   &(socklen_t){sizeof problem});
    }
    if (problem) {
        return weft_fail(connection->error_class,
                         "cannot reach port %s on %s: %s. Check that it is still open, and any "
                         "firewall.",
                         details->number, details->host, strerror(problem));
    }
    return MPI_SUCCESS;
}

/* Tries each address that the host has. */
static int dial(const port_details *details, weft_socket *connection)
{
    struct addrinfo *found;
    WEFT_TRY(resolve(details->address, details->number, connection->error_class, &found));
    int error = connect_to(found, details, connection);
    for (const struct addrinfo *next = found->ai_next; error && next; next = next->ai_next) {
        close(connection->descriptor);
        error = connect_to(next, details, connection);
    }
    freeaddrinfo(found);
    return error;
}

int weft_listener_call(const char *name, weft_socket *connection)
{
    port_details details;
    WEFT_TRY(read_name(name, &details));
    if (strcmp(details.address, LOOPBACK) == 0 && strcmp(details.host, weft_host_name()) != 0) {
        return weft_fail(connection->error_class,
                         "the port is open only to its own host, %s. Start the job that opens it "
                         "with WEFT_PORTS=network, or give MPI_Open_port the key \"ip_address\".",
                         details.host);
    }
    WEFT_TRY(dial(&details, connection));
    uint64_t reply = 0;
    WEFT_TRY(weft_socket_swap(connection, &details.password, sizeof details.password, &reply,
                              sizeof reply));
    if (reply != details.reply) {
        return weft_fail(connection->error_class,
                         "port %s on %s now belongs to another program. Pass the name of a port "
                         "that is still open.",
                         details.number, details.host);
    }
    return weft_socket_swap(connection, "", 1, NULL, 0);
}
