#include "timeline.h"

#include "support.h"

#include <errno.h>
#include <mpi.h>
#include <time.h>

/* Longer than the kernel usually takes to end a sleep. */
static const double spin_seconds = 300e-6;

double greatest(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

void work_until(double instant)
{
    const double waking = instant - spin_seconds;
    const time_t whole = (time_t)waking;
    const struct timespec time = {whole, (long)((waking - (double)whole) * 1e9)};
    while (now() < waking &&
           clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR) {
    }
    while (now() < instant) {
    }
}
