/* Passes open files between processes of one user, over a Unix socket with an abstract name. A call
 * that fails sets errno. */
#pragma once

#include "base/base.h"

/* Returns a nonblocking socket that listens under `name`, or -1. */
int weft_socket_listen(const char *name);

/* Gives two files to the process that has connected, if there is one and it is this user's. */
bool weft_socket_give_files(int listener, const int files[2]);

/* Connects and waits for two files. Fails with EACCES if the listener is another user's, and with
 * ECONNRESET if it closes first. */
bool weft_socket_fetch_files(const char *name, int files[2]);
