/* Makes the ranks that mpirun has started the first host of a far larger job.
 *
 * The library is the real one. Only UCX's connections, and the launcher's answers about other
 * hosts, are stand-ins. The other ranks take whatever is sent to them. Each answers a receive at
 * once: in one of the library's own votes with this rank's numbers, and otherwise with zeros. So
 * the memory and the traffic of a rank are true, but its times are not. */
#pragma once

#include <stddef.h>

/* Call it before MPI_Init. Every host has as many consecutive ranks as this one,
 * which must divide `ranks`. */
void pretend_job_of(int ranks);

/* With the ranks of other hosts, so far. */
typedef struct {
    long connections;
    long messages; /* that this rank has sent */
} traffic;

extern traffic network_traffic;

/* What the host's shared file holds now. */
size_t bytes_shared_on_host(void);
