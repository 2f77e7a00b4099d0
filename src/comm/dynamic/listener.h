/* MPI's ports. A port is a listening TCP socket, and its name holds its address and two secrets,
 * with which each side proves to the other that it has that name. */
#pragma once

#include "comm/dynamic/socket.h"

typedef char weft_port_name[MPI_MAX_PORT_NAME];

/* `address` and `number` are text, or NULL. With no address, the port listens on every interface if
 * it is `for_other_hosts`, and otherwise on loopback. With no number, the system chooses one. */
int weft_listener_open(const char *address, const char *number, bool for_other_hosts,
                       weft_port_name name);
int weft_listener_close(const char *name);
void weft_listeners_stop(void);

/* Accepting and calling give a connection its descriptor, which the caller closes. The connection
 * says how long to wait. */
int weft_listener_accept(const char *name, weft_socket *connection);
int weft_listener_call(const char *name, weft_socket *connection);
