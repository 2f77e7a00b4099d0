#include "comm/dynamic/dynamic.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "comm/dynamic/handshake.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PARENT_PORT "WEFT_PARENT_PORT"

static bool ports_are_for_other_hosts(void)
{
    return weft_here.local_size < weft_here.size || weft_settings.ports == WEFT_PORTS_NETWORK;
}

int weft_open_port(const weft_info *info, weft_port_name name)
{
    weft_info_value address;
    weft_info_value number;
    return weft_listener_open(weft_info_get(info, "ip_address", address) ? address : NULL,
                              weft_info_get(info, "ip_port", number) ? number : NULL,
                              ports_are_for_other_hosts(), name);
}

/* Closes the connection afterwards. */
static int shake_hands_on(weft_socket *connection, int refusal, int root, weft_comm *comm,
                          weft_comm **made)
{
    connection->deadline = 0;
    const int error =
        weft_shake_hands(&(weft_handshake){comm, root, refusal, .connection = connection}, made);
    if (connection->descriptor >= 0) {
        close(connection->descriptor);
    }
    return error;
}

/* `seconds` serves if the info says nothing. 0 is for ever. */
static int set_deadline(weft_socket *connection, const weft_info *info, double seconds)
{
    weft_info_value text;
    if (weft_info_get(info, "timeout", text)) {
        char *end;
        seconds = strtod(text, &end);
        if (end == text || *end || !(seconds >= 0 && seconds <= INT32_MAX)) {
            return weft_fail(MPI_ERR_INFO_VALUE,
                             "the info key \"timeout\" is \"%.200s\". Give a number of seconds, or "
                             "0 for no limit.",
                             text);
        }
    }
    connection->deadline = seconds > 0 ? weft_now() + (int64_t)(seconds * WEFT_SECOND) : 0;
    return MPI_SUCCESS;
}

int weft_comm_accept(const char *port, const weft_info *info, int refusal, int root,
                     weft_comm *comm, weft_comm **made)
{
    weft_socket connection = {.descriptor = -1, .error_class = MPI_ERR_PORT};
    if (comm->rank == root) {
        refusal = refusal ? refusal : set_deadline(&connection, info, 0);
        refusal = refusal ? refusal : weft_listener_accept(port, &connection);
    }
    return shake_hands_on(&connection, refusal, root, comm, made);
}

int weft_comm_connect(const char *port, const weft_info *info, int refusal, int root,
                      weft_comm *comm, weft_comm **made)
{
    weft_socket connection = {.descriptor = -1, .error_class = MPI_ERR_PORT};
    if (comm->rank == root) {
        const double seconds = (double)weft_settings.connect_timeout;
        refusal = refusal ? refusal : set_deadline(&connection, info, seconds);
        refusal = refusal ? refusal : weft_listener_call(port, &connection);
    }
    return shake_hands_on(&connection, refusal, root, comm, made);
}

int weft_comm_join(int socket, weft_comm *self, weft_comm **made)
{
    const weft_socket connection = {.descriptor = socket, .error_class = MPI_ERR_OTHER};
    return weft_shake_hands(&(weft_handshake){self, .connection = &connection}, made);
}

static int have_children_ended(const void *job)
{
    return weft_spawn_check(job);
}

static int await_children(const char *port, const weft_spawned *job, weft_socket *connection)
{
    weft_socket waiting = *connection;
    waiting.interruption = have_children_ended;
    waiting.context = job;
    const int error = weft_listener_accept(port, &waiting);
    const int unsettled = weft_spawn_settle(job->name);
    WEFT_TRY(error);
    connection->descriptor = waiting.descriptor;
    WEFT_TRY(unsettled);
    weft_launched_name name;
    WEFT_TRY(weft_socket_swap(connection, NULL, 0, name, sizeof name));
    return weft_spawn_settle(name);
}

static int call_parents(const char *port, weft_socket *connection)
{
    weft_launched_name name = "";
    snprintf(name, sizeof name, "%s", weft_runtime_job_name());
    WEFT_TRY(weft_listener_call(port, connection));
    return weft_socket_swap(connection, name, sizeof name, NULL, 0);
}

/* Starts the children, and waits until they call. */
static int start_children(const weft_program *programs, int count, weft_socket *connection)
{
    weft_port_name port;
    const bool elsewhere =
        ports_are_for_other_hosts() || weft_spawn_may_leave_host(programs, count);
    WEFT_TRY(weft_listener_open(NULL, NULL, elsewhere, port));
    char variable[sizeof PARENT_PORT + sizeof port];
    snprintf(variable, sizeof variable, PARENT_PORT "=%s", port);

    weft_spawned job;
    int error = weft_spawn_ask(programs, count, variable, &job);
    error = error ? error : await_children(port, &job, connection);
    weft_listener_close(port);
    return error;
}

int weft_comm_spawn(const weft_program *programs, int count, int refusal, int root, weft_comm *comm,
                    weft_comm **made)
{
    weft_socket connection = {.descriptor = -1, .error_class = MPI_ERR_SPAWN};
    if (comm->rank == root && !refusal) {
        refusal = start_children(programs, count, &connection);
    }
    return shake_hands_on(&connection, refusal, root, comm, made);
}

int weft_comm_connect_to_parents(weft_comm *job, weft_comm **made)
{
    *made = NULL;
    /* The programs that a spawned rank runs inherit the variable too. */
    const char *port = getenv(PARENT_PORT);
    if (!port || !weft_runtime_is_spawned()) {
        return MPI_SUCCESS;
    }
    weft_socket connection = {.descriptor = -1, .error_class = MPI_ERR_SPAWN};
    const int refusal = job->rank == 0 ? call_parents(port, &connection) : MPI_SUCCESS;
    return shake_hands_on(&connection, refusal, 0, job, made);
}
