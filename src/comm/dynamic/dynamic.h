/* Communicators with processes that this one was not started with. Each is a handshake
 * (handshake.h) over a socket: spawned children call a port that their parent opens for them.
 *
 * Calls with a `root` are collective over `comm`. Only the root reads the other arguments, and it
 * passes any fault that it has found in them as `refusal`. */
#pragma once

#include "comm/dynamic/listener.h"
#include "object/communicator.h"
#include "runtime/spawn.h"

int weft_open_port(const weft_info *info, weft_port_name name);

int weft_comm_accept(const char *port, const weft_info *info, int refusal, int root,
                     weft_comm *comm, weft_comm **made);
int weft_comm_connect(const char *port, const weft_info *info, int refusal, int root,
                      weft_comm *comm, weft_comm **made);

int weft_comm_join(int socket, weft_comm *self, weft_comm **made);

int weft_comm_spawn(const weft_program *programs, int count, int refusal, int root, weft_comm *comm,
                    weft_comm **made);

/* Is collective over the job. Makes NULL unless it was spawned and has not yet connected to its
 * parents. */
int weft_comm_connect_to_parents(weft_comm *job, weft_comm **made);
