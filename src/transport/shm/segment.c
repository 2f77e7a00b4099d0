/* The rank that can bind an abstract socket of an agreed name makes a memfd. Those that connect get
 * the memfd and the listening socket too, so that the name lasts as long as any of them. Unlike
 * /proc/PID/fd, that works between processes which may not inspect each other. */
#include "transport/shm/segment.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/local_socket.h"
#include "base/threads.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    MEMORY,
    LISTENER,
    CONNECT_SECONDS = 60,
};

static struct {
    int files[2];
    int stop; /* an eventfd that ends the thread, or -1 if there is no thread */
    pthread_t thread;
} server = {.files = {-1, -1}, .stop = -1};

static int fail(const char *call)
{
    if (errno == ECONNREFUSED || errno == EACCES) {
        return weft_fail(MPI_ERR_OTHER,
                         "the process that holds this host's shared memory does not answer, or is "
                         "another user's. Run this host's ranks as one user.");
    }
    return weft_fail(MPI_ERR_OTHER,
                     "cannot set up shared memory: %s: %s. Check the limits on open files and "
                     "memory (ulimit -n, -v).",
                     call, strerror(errno));
}

int weft_segment_check_length(size_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) {
        return weft_fail(MPI_ERR_NO_MEM,
                         "this host's shared memory counts as a file of %zu KiB, which is over the "
                         "limit on a file's size. Raise ulimit -f.",
                         bytes / 1024);
    }
    return MPI_SUCCESS;
}

static int create(size_t bytes)
{
    WEFT_TRY(weft_segment_check_length(bytes));
    server.files[MEMORY] = weft_descriptor_raised(memfd_create("weft", MFD_CLOEXEC));
    if (server.files[MEMORY] < 0 || ftruncate(server.files[MEMORY], (off_t)bytes) != 0) {
        return fail("memfd_create");
    }
    return MPI_SUCCESS;
}

/* A connection is refused while the first rank is about to listen, and reset if the last one ends.
 */
static int create_or_fetch(size_t bytes)
{
    char name[64];
    snprintf(name, sizeof name, "weft-segment-%016" PRIx64 "-%d", weft_runtime_start_name(),
             weft_here.local_members[0]);
    const int64_t deadline = weft_now() + (int64_t)CONNECT_SECONDS * WEFT_SECOND;
    while ((server.files[LISTENER] = weft_socket_listen(name)) < 0) {
        if (errno != EADDRINUSE) {
            return fail("socket");
        }
        if (weft_socket_fetch_files(name, server.files)) {
            return MPI_SUCCESS;
        }
        if (errno != ECONNRESET && (errno != ECONNREFUSED || weft_now() > deadline)) {
            return fail("recvmsg");
        }
        usleep(100);
    }
    return create(bytes);
}

static void close_listener(void)
{
    if (server.files[LISTENER] >= 0) {
        close(server.files[LISTENER]);
        server.files[LISTENER] = -1;
    }
}

int weft_segment_map(size_t bytes, void **address, int *file)
{
    int error = weft_here.local_size > 1 ? create_or_fetch(bytes) : create(bytes);
    if (!error) {
        *file = server.files[MEMORY];
        *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
        error = *address == MAP_FAILED ? fail("mmap") : MPI_SUCCESS;
    }
    if (error) {
        close_listener();
    } else {
        madvise(*address, bytes, MADV_DONTDUMP); /* A core dump would touch every page. */
    }
    return error;
}

static void *serve(void *unused)
{
    (void)unused;
    struct pollfd awaited[] = {{server.stop, POLLIN, 0}, {server.files[LISTENER], POLLIN, 0}};
    while (!awaited[0].revents) {
        if (!weft_socket_give_files(server.files[LISTENER], server.files)) {
            weft_runtime_die(fail("accept")); /* There is no call to give the error to. */
        }
        poll(awaited, weft_length_of(awaited), -1);
    }
    return NULL;
}

int weft_segment_serve(void)
{
    /* A child would keep the name after this rank has ended, and answer nobody. */
    static bool hooked;
    hooked = hooked || pthread_atfork(NULL, NULL, close_listener) == 0;
    server.stop = weft_descriptor_raised(eventfd(0, EFD_CLOEXEC));
    return server.stop < 0 ? fail("eventfd") : weft_helper_start(&server.thread, serve);
}

void weft_segment_stop_serving(void)
{
    if (server.stop >= 0) {
        eventfd_write(server.stop, 1);
        pthread_join(server.thread, NULL);
        close(server.stop);
        server.stop = -1;
    }
    close_listener();
}
