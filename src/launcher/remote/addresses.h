/* Which machine a host's name means. */
#pragma once

#include "launcher/remote/hosts.h"

/* Whether the name is localhost, or this machine's own name or address. Asks no name server. */
bool addresses_is_here(const char *name);

/* Returns the list with one host for each machine. That host keeps the machine's first name in
 * the list, or has the name localhost if it is this one. Quits over a name that has no address. */
host_list addresses_resolve(const host_list *list);
