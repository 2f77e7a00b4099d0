#include "launcher/remote/paced_input.h"

#include "launcher/quit.h"
#include "launcher/report/event_line.h"
#include "launcher/report/shared_input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 32 << 10, /* half of what a pipe holds */
    PACKET_BYTES = 4 << 10,
    TOTAL_MASK = INT32_MAX, /* Totals wrap round, so that they fit in an event. */
};

/* A process has either the sender or the receiver. */
static pthread_t copier;
static int destination = -1;

static atomic_int taken; /* The semaphore orders it. */
static sem_t news;

static void start_copier(void *(*copy)(void *), int descriptor)
{
    destination = descriptor;
    errno = pthread_create(&copier, NULL, copy, NULL);
    require(errno ? -1 : 0, "start a thread");
}

/* Returns 0 at the end of the input. */
static size_t read_piece(char *piece, size_t room)
{
    while (true) {
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        const long length = shared_input_read(STDIN_FILENO, piece, room);
        if (length >= 0 || (errno != EAGAIN && errno != EINTR)) {
            return length > 0 ? length : 0;
        }
    }
}

static bool write_piece(const char *piece, size_t length)
{
    while (length > 0) {
        const ssize_t written = write(destination, piece, length);
        if (written < 0) {
            return false;
        }
        piece += written;
        length -= written;
    }
    return true;
}

static void *send_pieces(void *unused)
{
    char piece[PIECE_BYTES];
    size_t sent = 0;
    for (size_t length; (length = read_piece(piece, sizeof piece)) && write_piece(piece, length);) {
        sent += length;
        while (taken != (int)(sent & TOTAL_MASK)) {
            sem_wait(&news);
        }
    }
    paced_input_stop();
    return unused;
}

static void *send_packets(void *unused)
{
    char packet[PACKET_BYTES];
    for (size_t length;
         (length = read_piece(packet, sizeof packet)) && write_piece(packet, length);) {
    }
    close(destination);
    return unused;
}

static int start_sending(void *(*send)(void *), int pipe_flags)
{
    int ends[2];
    require(pipe2(ends, O_CLOEXEC | pipe_flags), "make a pipe");
    start_copier(send, ends[1]);
    pthread_detach(copier);
    return ends[0];
}

int paced_input_start_sender(void)
{
    sem_init(&news, false, 0);
    return start_sending(send_pieces, 0);
}

int paced_input_start_packets(void)
{
    return start_sending(send_packets, O_DIRECT);
}

void paced_input_record_taken(int total)
{
    if (destination >= 0) {
        taken = total;
        sem_post(&news);
    }
}

/* The sender may be about to write, so the descriptor's number must not be given to another file.
 */
void paced_input_stop(void)
{
    const int nothing = require(open("/dev/null", O_WRONLY | O_CLOEXEC), "open /dev/null");
    dup3(nothing, destination, O_CLOEXEC);
    close(nothing);
}

/* Once the rank has closed its stdin, nothing is acknowledged, and so no more is sent. */
static void *receive_pieces(void *unused)
{
    char piece[PIECE_BYTES];
    size_t total = 0;
    for (size_t length; (length = read_piece(piece, sizeof piece));) {
        total += length;
        if (write_piece(piece, length)) {
            event_line_send(EVENT_INPUT_TAKEN, 0, (int)(total & TOTAL_MASK));
        }
    }
    close(destination);
    return unused;
}

void paced_input_start_receiver(int descriptor)
{
    start_copier(receive_pieces, descriptor);
}

void paced_input_wait_for_end(void)
{
    pthread_join(copier, NULL);
}
