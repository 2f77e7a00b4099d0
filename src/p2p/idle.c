#include "p2p/idle.h"

#include "core/clock.h"
#include "core/lock.h"
#include "core/settings.h"
#include "core/threads.h"
#include "p2p/remarks.h"
#include "p2p/timer.h"
#include "p2p/waiters.h"
#include "runtime/runtime.h"
#include "transport/guests.h"
#include "transport/health.h"
#include "transport/ucx.h"
#include "transport/ucx_device.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOOK_INTERVAL = 100 * WEFT_MILLISECOND
};

static int file = -1;
static weft_notice notice;
static weft_list idlers;
static int described; /* remarks that hold until a thread begins or ceases to be idle */
static int64_t idle_since;
static bool has_told; /* of this time of idleness, for WEFT_WHERE_AFTER */

/* Shared with the signal's handler. They order nothing. */
static atomic_bool can_answer;
static atomic_bool asked;
static weft_phrase introduction;
static int taken_signal;
static struct sigaction earlier_action;

static weft_idler *idler_at(weft_link *link)
{
    return link ? weft_container_of(link, weft_idler, link) : NULL;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    const int saved = errno;
    if (can_answer) {
        asked = true;
    } else {
        char line[sizeof introduction + sizeof WEFT_NOT_WAITING];
        const char *end = stpcpy(stpcpy(line, introduction.text), WEFT_NOT_WAITING "\n");
        (void)!write(STDERR_FILENO, line, end - line);
    }
    errno = saved;
    if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
        return;
    }
    if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(number, info, context);
    } else {
        earlier_action.sa_handler(number);
    }
}

/* The handler outlasts MPI, so that a late signal does not end the program. */
WEFT_AT_UNLOAD static void give_signal_back(void)
{
    if (taken_signal) {
        sigaction(taken_signal, &earlier_action, NULL);
    }
}

void weft_idle_open(void)
{
    introduction = weft_phrase_of("weft: rank %d on %s: ", weft_here.rank, weft_host_name());
    if (weft_where_signal() && !taken_signal) {
        taken_signal = weft_where_signal();
        const struct sigaction action = {.sa_sigaction = on_signal,
                                         .sa_flags = SA_SIGINFO | SA_RESTART};
        sigaction(taken_signal, &action, &earlier_action);
    }
    const char *job = weft_runtime_job_name();
    notice.job = *job ? weft_notice_job(job) : (uint64_t)getpid();
    notice.rank = weft_here.rank;
    notice.size = weft_here.size;
    notice.starting = true;
    file = weft_notice_create();
    weft_notice_write(file, &notice);
}

void weft_idle_ready(void)
{
    notice.starting = false;
    weft_notice_write(file, &notice);
}

void weft_idle_close(void)
{
    if (file >= 0) {
        close(file);
        file = -1;
    }
}

/* In one write, so that the lines of different ranks do not mix. */
static void tell(void)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out) {
        return;
    }
    for (int index = 0; index < notice.count; index++) {
        fputs(introduction.text, out);
        weft_remark_print(out, &notice.remarks[index], WEFT_EXACT);
    }
    fclose(out);
    (void)!write(STDERR_FILENO, text, length);
    free(text);
}

weft_idler *weft_idle_begin(const weft_request *awaited)
{
    weft_idler *idler = malloc(sizeof *idler);
    if (idler) {
        *idler = (weft_idler){
            .awaited = awaited, .call = weft_call, .site = weft_site_here(), .thread = gettid()};
        weft_list_append(&idlers, &idler->link);
        described = 0;
    }
    return idler;
}

void weft_idle_end(weft_idler *idler)
{
    weft_list_remove(&idlers, &idler->link);
    free(idler);
    can_answer = false;
    if (atomic_exchange(&asked, false)) {
        tell();
    }
    described = 0;
    if (notice.count > 0) {
        notice.count = 0;
        notice.stuck = false;
        weft_notice_write(file, &notice);
    }
}

static bool is_idler(pid_t thread)
{
    const weft_idler *idler = idler_at(idlers.first);
    while (idler && idler->thread != thread) {
        idler = idler_at(idler->link.next);
    }
    return idler;
}

static bool awaits(weft_request_kind kind)
{
    const weft_idler *idler = idler_at(idlers.first);
    while (idler && idler->awaited->kind != kind) {
        idler = idler_at(idler->link.next);
    }
    return idler;
}

/* What could end this rank's waits, besides the other ranks of its job. NULL if nothing could.
 * Other threads count at every thread level, since any of them may open a session. */
static const char *hope(void)
{
    static weft_threads_trail trail;
    if (awaits(WEFT_REQUEST_OUTSIDE) || weft_guests_connected) {
        return "a process of another job could still act";
    }
    if (weft_health_failure()) {
        return "a rank has been lost, which is about to end the wait";
    }
    if (weft_timers.first) {
        return "a request for a window's lock is about to pass another";
    }
    if (weft_device_works > 0 || weft_ucx_device_busy()) {
        return "a GPU copy is under way";
    }
    if (weft_waiters_awake() > 1 || !weft_threads_dormant(is_idler, &trail)) {
        return "another of its threads could still call MPI";
    }
    return NULL;
}

static void describe(void)
{
    idle_since = notice.count > 0 ? idle_since : weft_now() - LOOK_INTERVAL;
    has_told = false;
    weft_remarks_make(&notice, idler_at(idlers.first));
    described = notice.count;
    notice.spell++;
}

void weft_idle_look(void)
{
    static int64_t last_look;
    const int64_t now = weft_now();
    if (described && now - last_look < LOOK_INTERVAL) {
        return;
    }
    last_look = now;
    if (!described) {
        describe();
    }
    const char *reason = hope();
    notice.count = described;
    if (reason) {
        weft_remark_add(&notice, WEFT_ASIDE, reason);
    }
    const uint32_t earlier = notice.in_transit;
    notice.in_transit = weft_ucx_in_transit();
    notice.stuck = !reason && weft_settings.find_deadlocks;
    notice.spell += !notice.stuck || notice.in_transit != earlier;
    notice.looks++;
    weft_notice_write(file, &notice);

    can_answer = true;
    const int64_t patience = (int64_t)weft_settings.where_after * WEFT_SECOND;
    const bool due = patience > 0 && !has_told && now - idle_since >= patience;
    has_told |= due;
    if (atomic_exchange(&asked, false) || due) {
        tell();
    }
}

const weft_notice *weft_idle_notice(void)
{
    return &notice;
}
