/* Keeps auditing from stopping a program that has much static thread-local storage.
 *
 * With LD_AUDIT set, glibc lays out static TLS before it has loaded the program's libraries, so
 * theirs must fit in a small reserve. jemalloc's and the sanitizers' does not, and the program
 * would end with "cannot allocate memory in static TLS block". Every thread's stack pays for the
 * reserve, so it is enlarged only for a program that needs it. */
#pragma once

#include "audit/object.h"

/* Counts a library that the program was linked with. If the reserve is now too small, starts the
 * program again with a larger one. None of its code has run yet. */
void reserve_static_tls(const struct link_map *map);
