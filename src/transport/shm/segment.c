/* The first rank makes a memfd and passes it over a socket in the abstract namespace. Unlike
 * /proc/PID/fd, that works between processes which may not inspect each other. */
#include "transport/shm/segment.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define ADDRESS_KEY "weft.segment"

static int listener = -1;

/* A message of one byte with room for one descriptor. */
typedef struct {
    struct msghdr message;
    struct iovec vector;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} parcel;

static void prepare(parcel *p)
{
    *p = (parcel){.vector = {&p->byte, 1}};
    p->message.msg_iov = &p->vector;
    p->message.msg_iovlen = 1;
    p->message.msg_control = p->control;
    p->message.msg_controllen = sizeof p->control;
}

static int fail(const char *call)
{
    if (errno == ECONNREFUSED || errno == ECONNRESET) {
        return weft_fail(
            MPI_ERR_PROC_ABORTED,
            "rank %d, which sets up this host's shared memory, does not answer. If it "
            "has not died, run this host's ranks as one user in one network namespace.",
            weft_here.local_members[0]);
    }
    return weft_fail(MPI_ERR_OTHER,
                     "cannot set up shared memory: %s: %s. Check the limits on open files and "
                     "memory (ulimit -n, -v).",
                     call, strerror(errno));
}

static bool is_our_user(int connection)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           peer.uid == geteuid();
}

int weft_segment_offer(void)
{
    if (weft_here.local_rank != 0 || weft_here.local_size == 1) {
        return MPI_SUCCESS;
    }
    /* Binding to an empty address makes the kernel choose a free name. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &length) != 0) {
        return fail("socket");
    }
    return weft_runtime_publish(ADDRESS_KEY, &address, length);
}

static int hand_out(int memory)
{
    parcel p;
    prepare(&p);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&p.message);
    rights->cmsg_len = CMSG_LEN(sizeof memory);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &memory, sizeof memory);

    for (int served = 1; served < weft_here.local_size;) {
        const int connection = TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
        if (connection < 0) {
            return fail("accept");
        }
        if (is_our_user(connection)) {
            served += TEMP_FAILURE_RETRY(sendmsg(connection, &p.message, MSG_NOSIGNAL)) == 1;
        }
        close(connection);
    }
    return MPI_SUCCESS;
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

static int create(size_t bytes, int *memory)
{
    WEFT_TRY(weft_segment_check_length(bytes));
    *memory = memfd_create("weft", MFD_CLOEXEC);
    if (*memory < 0 || ftruncate(*memory, (off_t)bytes) != 0) {
        return fail("memfd_create");
    }
    return hand_out(*memory);
}

static int fetch_through(int connection, const void *address, size_t length, int *memory)
{
    if (TEMP_FAILURE_RETRY(connect(connection, address, length)) != 0) {
        return fail("connect");
    }
    parcel p;
    prepare(&p);
    errno = ECONNREFUSED; /* unless a call says otherwise */
    if (!is_our_user(connection) ||
        TEMP_FAILURE_RETRY(recvmsg(connection, &p.message, MSG_CMSG_CLOEXEC)) != 1) {
        return fail("recvmsg");
    }
    if (!CMSG_FIRSTHDR(&p.message)) {
        errno = EMFILE;
        return fail("recvmsg");
    }
    memcpy(memory, CMSG_DATA(CMSG_FIRSTHDR(&p.message)), sizeof *memory);
    return MPI_SUCCESS;
}

static int fetch(int *memory)
{
    void *address;
    size_t length;
    WEFT_TRY(weft_runtime_lookup(weft_here.local_members[0], ADDRESS_KEY, &address, &length));
    const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int error = MPI_SUCCESS;
    if (connection < 0) {
        error = fail("socket");
    } else {
        error = fetch_through(connection, address, length, memory);
        close(connection);
    }
    free(address);
    return error;
}

int weft_segment_map(size_t bytes, void **address, int *file)
{
    int error = weft_here.local_rank == 0 ? create(bytes, file) : fetch(file);
    if (!error) {
        *file = weft_descriptor_raised(*file);
        *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
        error = *address == MAP_FAILED ? fail("mmap") : MPI_SUCCESS;
    }
    if (!error) {
        madvise(*address, bytes, MADV_DONTDUMP); /* A core dump would touch every page. */
    }
    if (listener >= 0) {
        close(listener);
        listener = -1;
    }
    return error;
}
