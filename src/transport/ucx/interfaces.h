/* Which of a host's network devices lead to other hosts. */
#pragma once

#include "base/base.h"

/* A list for UCX_NET_DEVICES of all devices but the host's private bridges, to be freed. Returns
 * NULL if UCX may as well choose: the host has no bridge, or more devices than UCX takes by name.
 *
 * Docker and its kin give a bridge the same address on every host. UCX before 1.16 may choose such
 * a bridge, and then connects to its own host. Later versions pass over every bridge, even one that
 * is the host's only link. */
char *weft_ucx_list_devices(void);
