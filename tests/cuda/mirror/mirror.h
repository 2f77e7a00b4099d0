/* Runs a test that was written for host memory on device memory, through the profiling interface.
 *
 * For each call, each buffer is copied to a new block of a kind drawn at random. When the call or
 * its request ends, the bytes that have changed are copied back. The program must have one thread.
 */
#pragma once

#include <mpi.h>

/* The address to pass in place of `buffer`. It is `buffer` itself for what stays on the host: one
 * in ten, and whatever is empty, too widely spread, or beyond a limit on blocks in use. */
void *mirrored(const void *buffer, MPI_Count count, MPI_Datatype type);

/* Ends the call whose buffers were mirrored last, and passes on its error. They last until
 * `request` completes, unless that is NULL. */
int end_mirrored(int error, const MPI_Request *request);
