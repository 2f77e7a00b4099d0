/* A large message from rank 0 to rank 1, against a copy between the same devices in one process. */
#include "bench.h"

static void send_message(const bench *with, const void *unused)
{
    (void)unused;
    if (with->rank == 0) {
        MPI_Send(with->source, (int)with->count, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    } else if (with->rank == 1) {
        MPI_Recv(with->target, (int)with->count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    }
}

static void copy_plainly(const bench *with, const void *source)
{
    if (with->rank == 1) {
        copy_doubles(with->target, source, with->count);
    }
}

static double sent_value(const bench *with, const void *unused, size_t index)
{
    (void)with;
    (void)unused;
    return value_at(0, index);
}

/* A copy of the message on the sender's device, which the receiver's may read directly if it can.
 */
static double *copy_on_first_device(const bench *with)
{
    CUcontext first = context_of(0);
    if (with->devices > 1) {
        cuCtxEnablePeerAccess(first, 0);
    }
    DRIVER(cuCtxPushCurrent(first));
    double *copy = device_doubles(with->count);
    DRIVER(cuCtxPopCurrent(&first));
    copy_doubles(copy, with->target, with->count);
    return copy;
}

void time_messages(const bench *with)
{
    const size_t checked = with->rank == 1 ? with->count : 0;
    const double seconds = measure(with, send_message, NULL, checked, sent_value);
    double *source = with->rank == 1 ? copy_on_first_device(with) : NULL;
    const double baseline = measure(with, copy_plainly, source, checked, sent_value);
    report(with, "message", with->count * sizeof(double), seconds, "a plain device copy", baseline,
           0.9);
    if (source) {
        DRIVER(cuMemFree((CUdeviceptr)source));
    }
}
