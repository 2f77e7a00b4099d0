#include "runtime/pmi/connection.h"

#include "base/clock.h"
#include "base/plain.h"
#include "base/threads.h"
#include "runtime/pmi/greeting.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define BARRIER "cmd=barrier_in"

typedef struct queued_request {
    struct queued_request *next;
    char line[];
} queued_request;

typedef struct {
    const char *request;
    const char *command;
    weft_pmi_message *reply;
    bool answered;
} question;

static struct {
    weft_pmi_stream stream;
    pthread_t reader;
    atomic_bool is_open; /* Setting it publishes the stream's descriptor. */

    /* These change under the lock, and are also read without it. `has_failed` is set after
     * `failure` is written. */
    atomic_int barriers_passed;
    atomic_bool has_failed;

    pthread_mutex_t lock; /* for all that follows */
    pthread_cond_t changed;
    weft_phrase failure;
    void (*wake)(void);
    queued_request *first;
    queued_request **end;
    int barriers_queued;
    question *asked;
    bool in_barrier;
    enum {
        AWAITS_NOTHING,
        AWAITS_PUT,
        AWAITS_ANSWER,
    } awaits; /* besides the end of a barrier */
} self = {
    .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .end = &self.first};

/* Waits, though not for long, until the other end has read what `request` counts. */
static void await_reading(int descriptor, unsigned long request)
{
    const int64_t deadline = weft_now() + 2 * (int64_t)WEFT_SECOND;
    int unread = 0;
    while (ioctl(descriptor, request, &unread) == 0 && unread > 0 && weft_now() < deadline) {
        usleep(100);
    }
}

static void announce_barrier_end(void)
{
    pthread_cond_broadcast(&self.changed);
    if (self.wake) {
        self.wake();
    }
}

static void fail(weft_phrase reason)
{
    if (!self.has_failed) {
        self.failure = reason;
        self.has_failed = true;
    }
    announce_barrier_end();
}

static int failure(void)
{
    return weft_fail(MPI_ERR_OTHER,
                     "the launcher's PMI-1 server %s. Look for an earlier message from the "
                     "launcher or another rank, and leave the descriptor in PMI_FD open.",
                     self.failure.text);
}

static void send_line(const char *line)
{
    if (!weft_pmi_send(self.stream.descriptor, line)) {
        fail(weft_phrase_of("has closed the connection"));
    }
}

/* A rank that is in a barrier may need an address to answer one that is not yet. Slurm, Hydra and
 * Flux all serve a rank meanwhile, but Slurm drops a request that it reads along with another. */
static void send_next(void)
{
    if (self.has_failed || self.awaits != AWAITS_NOTHING) {
        return;
    }
    if (self.first && !self.in_barrier) {
        queued_request *request = self.first;
        self.first = request->next;
        self.end = self.first ? self.end : &self.first;
        self.in_barrier = strcmp(request->line, BARRIER) == 0;
        self.awaits = self.in_barrier ? AWAITS_NOTHING : AWAITS_PUT;
        send_line(request->line);
        free(request);
    }
    if (self.awaits == AWAITS_NOTHING && self.asked && !self.asked->answered) {
        await_reading(self.stream.descriptor, SIOCOUTQ);
        self.awaits = AWAITS_ANSWER;
        send_line(self.asked->request);
    }
}

static void take_reply(const weft_pmi_message *reply)
{
    const bool is_success = !weft_pmi_is_refusal(reply);
    if (self.in_barrier && weft_pmi_is(reply, "barrier_out") && is_success) {
        self.in_barrier = false;
        self.barriers_passed++;
        announce_barrier_end();
    } else if (self.awaits == AWAITS_PUT && weft_pmi_is(reply, "put_result") && is_success) {
        self.awaits = AWAITS_NOTHING;
    } else if (self.awaits == AWAITS_ANSWER && weft_pmi_is(reply, self.asked->command)) {
        self.awaits = AWAITS_NOTHING;
        *self.asked->reply = *reply;
        self.asked->answered = true;
    } else {
        fail(weft_phrase_of("has answered \"%.200s\"", weft_plain(reply->text).text));
    }
}

static void *read_replies(void *unused)
{
    while (!self.has_failed) {
        weft_pmi_message reply;
        const bool has_come = weft_pmi_receive(&self.stream, -1, &reply);
        pthread_mutex_lock(&self.lock);
        if (has_come && !self.has_failed) {
            take_reply(&reply);
            send_next();
            pthread_cond_broadcast(&self.changed);
        } else {
            fail(weft_phrase_of("has closed the connection"));
        }
        pthread_mutex_unlock(&self.lock);
    }
    return unused;
}

int weft_pmi_open(int *rank, int *size)
{
    WEFT_TRY(weft_pmi_greet(&self.stream, rank, size));
    WEFT_TRY(weft_helper_start(&self.reader, read_replies));
    self.is_open = true;
    return MPI_SUCCESS;
}

bool weft_pmi_is_open(void)
{
    return self.is_open;
}

int weft_pmi_socket(void)
{
    return self.stream.descriptor;
}

/* The descriptor stays open, so that PMI_FD never comes to name another file. */
void weft_pmi_close(void)
{
    if (self.barriers_passed == self.barriers_queued) {
        weft_pmi_ask("cmd=finalize", "finalize_ack", &(weft_pmi_message){0});
    }
    self.is_open = false;
    shutdown(self.stream.descriptor, SHUT_RDWR);
    pthread_join(self.reader, NULL);
    while (self.first) {
        queued_request *request = self.first;
        self.first = request->next;
        free(request);
    }
}

int weft_pmi_ask(const char *request, const char *command, weft_pmi_message *reply)
{
    question own = {request, command, reply, false};
    pthread_mutex_lock(&self.lock);
    while (self.asked) {
        pthread_cond_wait(&self.changed, &self.lock);
    }
    self.asked = &own;
    send_next();
    while (!own.answered && !self.has_failed) {
        pthread_cond_wait(&self.changed, &self.lock);
    }
    self.asked = NULL;
    pthread_cond_broadcast(&self.changed);
    pthread_mutex_unlock(&self.lock);
    return own.answered ? MPI_SUCCESS : failure();
}

static int enqueue(const char *line, int *barrier)
{
    const size_t bytes = sizeof(queued_request) + strlen(line) + 1;
    queued_request *request = calloc(1, bytes);
    if (!request) {
        return weft_fail_memory(bytes);
    }
    stpcpy(request->line, line);
    pthread_mutex_lock(&self.lock);
    *self.end = request;
    self.end = &request->next;
    if (barrier) {
        *barrier = ++self.barriers_queued;
    }
    send_next();
    pthread_mutex_unlock(&self.lock);
    return MPI_SUCCESS;
}

int weft_pmi_queue_put(const char *request)
{
    return enqueue(request, NULL);
}

int weft_pmi_queue_barrier(int *barrier)
{
    return enqueue(BARRIER, barrier);
}

bool weft_pmi_barrier_is_over(int barrier)
{
    return self.barriers_passed >= barrier || self.has_failed;
}

bool weft_pmi_barrier_ends_in_a_second(int barrier)
{
    const struct timespec deadline = weft_timespec(weft_now() + WEFT_SECOND);
    int late = 0;
    pthread_mutex_lock(&self.lock);
    while (!late && !weft_pmi_barrier_is_over(barrier)) {
        late = pthread_cond_clockwait(&self.changed, &self.lock, WEFT_CLOCK, &deadline);
    }
    pthread_mutex_unlock(&self.lock);
    return !late;
}

int weft_pmi_await_barrier(int barrier)
{
    for (int seconds = 1; !weft_pmi_barrier_ends_in_a_second(barrier); seconds++) {
        if (!weft_runtime_tell_awaited(WEFT_EVERY_RANK) && seconds == WEFT_NOTE_AFTER_SECONDS) {
            weft_runtime_note_wait("every rank to start MPI");
        }
    }
    return self.barriers_passed >= barrier ? MPI_SUCCESS : failure();
}

void weft_pmi_flush(void)
{
    pthread_mutex_lock(&self.lock);
    while (self.is_open && !self.has_failed && !self.in_barrier &&
           (self.first || self.awaits == AWAITS_PUT)) {
        pthread_cond_wait(&self.changed, &self.lock);
    }
    pthread_mutex_unlock(&self.lock);
}

void weft_pmi_set_wake(void (*wake)(void))
{
    pthread_mutex_lock(&self.lock);
    self.wake = wake;
    pthread_mutex_unlock(&self.lock);
}

/* Hydra exits as soon as it hears of an abort, and loses the output that it has not yet read. */
void weft_pmi_abort(int status)
{
    for (int output = STDOUT_FILENO; output <= STDERR_FILENO; output++) {
        struct stat file;
        if (fstat(output, &file) == 0 && S_ISFIFO(file.st_mode)) {
            await_reading(output, FIONREAD);
        }
    }
    await_reading(self.stream.descriptor, SIOCOUTQ);
    weft_pmi_send(self.stream.descriptor, weft_phrase_of("cmd=abort exitcode=%d", status).text);
}
