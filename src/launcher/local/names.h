/* The names that programs publish. They are kept in an anonymous file, which the mpirun of each
 * spawned job inherits, so that a whole family of jobs shares them. */
#pragma once

#include <pmix_server.h>

/* Adds the calls that serve them. `file` is the inherited one, or else -1. Returns the file. */
int names_serve(pmix_server_module_t *module, int file);
