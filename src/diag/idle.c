#include "diag/idle.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/settings.h"
#include "diag/describe.h"
#include "diag/dormancy.h"
#include "engine/timer.h"
#include "engine/waiters.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/jobs.h"
#include "transport/liveness/health.h"
#include "transport/ucx/device.h"
#include "transport/ucx/ucx.h"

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
static weft_wait_state wait_state;
static weft_list idlers;
static int described; /* descriptions that hold until a thread begins or ceases to be idle */
static int64_t idle_since;
static bool has_told; /* of this time of idleness, for WEFT_WHERE_AFTER */

/* `can_answer` and `asked` are shared with the signal's handler, and order nothing. */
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

/* In one write, so that the lines of different ranks do not mix. */
static void tell(void)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out) {
        return;
    }
    for (int index = 0; index < wait_state.count; index++) {
        fputs(introduction.text, out);
        weft_description_print(out, &wait_state.descriptions[index], WEFT_EXACT);
    }
    fclose(out);
    (void)!write(STDERR_FILENO, text, length);
    free(text);
}

static weft_idler *begin_idling(const weft_request *awaited)
{
    weft_idler *idler = malloc(sizeof *idler);
    if (idler) {
        *idler = (weft_idler){.awaited = awaited,
                              .call = weft_call,
                              .site = weft_call_site_here(),
                              .thread = gettid()};
        weft_list_append(&idlers, &idler->link);
        described = 0;
    }
    return idler;
}

static void end_idling(weft_idler *idler)
{
    weft_list_remove(&idlers, &idler->link);
    free(idler);
    can_answer = false;
    if (atomic_exchange(&asked, false)) {
        tell();
    }
    described = 0;
    if (wait_state.count > 0) {
        wait_state.count = 0;
        wait_state.stuck = false;
        weft_wait_state_write(file, &wait_state);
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

/* What some idle thread waits for, if it is of this kind. */
static const weft_request *awaits(weft_request_kind kind)
{
    const weft_idler *idler = idler_at(idlers.first);
    while (idler && idler->awaited->kind != kind) {
        idler = idler_at(idler->link.next);
    }
    return idler ? idler->awaited : NULL;
}

/* What could end this rank's waits, besides the other ranks of its job. NULL if nothing could.
 * Other threads count at every thread level, since any of them may open a session. */
static const char *reason_not_to_be_stuck(void)
{
    static weft_threads_trail trail;
    if (awaits(WEFT_REQUEST_OUTSIDE) || weft_jobs_connected) {
        return "a process of another job could still act";
    }
    const weft_request *start = awaits(WEFT_REQUEST_START);
    if (start && (start->rank >= 0 || weft_host.control->started < weft_here.size)) {
        return "a rank may have yet to start MPI";
    }
    if (weft_health_failure()) {
        return "a rank has been lost, which is about to end the wait";
    }
    if (weft_worker.background.serving) {
        return "a file is being read or written in the background";
    }
    if (weft_worker.timers.first) {
        return "a request for a window's lock is about to pass another";
    }
    if (weft_device_ops_pending > 0 || weft_ucx_device_busy()) {
        return "a GPU copy is under way";
    }
    if (weft_worker.waiters_awake > 1 || !weft_threads_dormant(is_idler, &trail)) {
        return "another of its threads could still call MPI";
    }
    return NULL;
}

static void describe(void)
{
    idle_since = wait_state.count > 0 ? idle_since : weft_now() - LOOK_INTERVAL;
    has_told = false;
    weft_describe_waits(&wait_state, idler_at(idlers.first));
    described = wait_state.count;
    wait_state.idle_period++;
}

static void look(void)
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
    const char *reason = reason_not_to_be_stuck();
    wait_state.count = described;
    if (reason) {
        weft_description_add(&wait_state, WEFT_ASIDE, reason);
    }
    const uint32_t earlier = wait_state.in_transit;
    wait_state.in_transit = weft_ucx_in_transit();
    wait_state.stuck = !reason && weft_settings.find_deadlocks;
    wait_state.idle_period += !wait_state.stuck || wait_state.in_transit != earlier;
    wait_state.looks++;
    weft_wait_state_write(file, &wait_state);

    can_answer = true;
    const int64_t patience = (int64_t)weft_settings.where_after * WEFT_SECOND;
    const bool due = patience > 0 && !has_told && now - idle_since >= patience;
    has_told |= due;
    if (atomic_exchange(&asked, false) || due) {
        tell();
    }
}

const weft_wait_state *weft_idle_wait_state(void)
{
    return &wait_state;
}

void weft_idle_open(void)
{
    static const weft_idle_hooks hooks = {begin_idling, end_idling, look};
    weft_worker.idle_hooks = &hooks;
    introduction = weft_phrase_of("weft: rank %d on %s: ", weft_here.rank, weft_host_name());
    if (weft_where_signal() && !taken_signal) {
        taken_signal = weft_where_signal();
        const struct sigaction action = {.sa_sigaction = on_signal,
                                         .sa_flags = SA_SIGINFO | SA_RESTART};
        sigaction(taken_signal, &action, &earlier_action);
    }
    const char *job = weft_runtime_job_name();
    wait_state.job = *job ? weft_hash_text(job) : (uint64_t)getpid();
    wait_state.rank = weft_here.rank;
    wait_state.size = weft_here.size;
    file = weft_wait_state_create();
    weft_wait_state_write(file, &wait_state);
}

void weft_idle_close(void)
{
    if (file >= 0) {
        close(file);
        file = -1;
    }
}
