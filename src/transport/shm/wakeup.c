/* Wakes a local rank with a datagram. Unlike a futex, its socket can be slept on together with
 * UCX's descriptors, and unlike an eventfd it needs no descriptor for each peer. */
#include "transport/shm/shm.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/random.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

static int new_socket(void)
{
    return weft_descriptor_raised(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

/* In the abstract namespace, so that it leaves no file. */
static struct sockaddr_un address_of(const weft_doorbell *doorbell)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    sprintf(address.sun_path + 1, "weft-wakeup-%016" PRIx64, doorbell->socket_name);
    return address;
}

/* Any user can see the socket's name, so the kernel is told to drop what lacks the password. */
static void require_password(int socket, uint32_t password)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ntohl(password), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, sizeof password),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog filter = {weft_length_of(steps), steps};
    setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

int weft_shm_wakeup_listen(weft_doorbell *own)
{
    own->socket_name = weft_random();
    own->password = (uint32_t)weft_random();
    const struct sockaddr_un address = address_of(own);
    own->socket = new_socket();
    require_password(own->socket, own->password);
    if (own->socket < 0 || bind(own->socket, (struct sockaddr *)&address, sizeof address) != 0) {
        return weft_fail(MPI_ERR_OTHER,
                         "cannot open the socket by which ranks wake each other: %s. Check the "
                         "limit on open files (ulimit -n).",
                         strerror(errno));
    }
    return MPI_SUCCESS;
}

int weft_shm_wakeup_open(weft_doorbell *own)
{
    WEFT_TRY(weft_shm_wakeup_listen(own));
    weft_shm.socket = own->socket;
    return MPI_SUCCESS;
}

void weft_shm_wakeup_close(void)
{
    close(weft_shm.socket);
    weft_shm.socket = -1;
}

/* Earlier datagrams are taken first, since one that comes after the flag must end the sleep. */
void weft_shm_say_asleep(weft_doorbell *own, weft_wait_set *set)
{
    while (recv(own->socket, NULL, 0, 0) >= 0) {
    }
    atomic_store(&own->asleep, true);
    weft_wait_set_add(set, own->socket, POLLIN);
}

/* Returns false if the socket `from` is full. */
static bool send_datagram(int from, const weft_doorbell *to)
{
    const struct sockaddr_un address = address_of(to);
    return sendto(from, &to->password, sizeof to->password, 0, (const struct sockaddr *)&address,
                  sizeof address) >= 0 ||
           errno != EAGAIN;
}

void weft_shm_wake(weft_doorbell *doorbell)
{
    if (!atomic_load(&doorbell->asleep) || !atomic_exchange(&doorbell->asleep, false)) {
        return;
    }
    /* A datagram counts against its sender's socket until it is taken. A few hundred fill that. */
    if (!send_datagram(weft_shm.socket, doorbell)) {
        const int spare = new_socket();
        send_datagram(spare, doorbell);
        close(spare);
    }
}
