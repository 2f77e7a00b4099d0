#include "engine/background.h"

#include "base/descriptor.h"
#include "base/observer.h"
#include "base/settings.h"
#include "base/threads.h"
#include "engine/progress.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>

enum {
    /* The timer, for a program that overlaps. It lets the call, and a few more, return before the
     * thread takes a core that it may share with the program. */
    PROMPT = 50 * WEFT_MICROSECOND,

    /* The timer otherwise. It doubles each time that the thread finds the program inside MPI. */
    LEAST_PATIENCE = WEFT_MILLISECOND,
    MOST_PATIENCE = 16 * WEFT_MILLISECOND,

    /* A program overlaps if it has left long work alone for LONG_ABSENCE in one of its latest
     * OVERLAPS chances. */
    LONG_ABSENCE = 100 * WEFT_MICROSECOND,
    OVERLAPS = 4,

    /* After something has moved the thread polls for this long, since an answer may be near. */
    LINGER = 20 * WEFT_MICROSECOND,
};

static weft_background_state *const self = &weft_worker.background;

/* The thread */

/* A tool's callbacks are called wherever a packet is handled, so with those there is no turn. */
static bool has_duty(void)
{
    return weft_worker.under_way > 0 && !self->stopping && !weft_worker.failed &&
           !weft_anybody_waits() && !weft_lock_is_wanted() && !weft_peek(&weft_tool_callbacks);
}

/* Makes progress until the program wants the lock or nothing moves, and then arms `wakers`. */
static void serve(weft_wait_set *wakers)
{
    fesetmode(&self->arithmetic);
    const int64_t linger = weft_transport_crowded() ? 0 : LINGER;
    for (int64_t until = 0; has_duty();) {
        if (weft_progress()) {
            until = weft_now() + linger;
        } else if (weft_now() >= until) {
            weft_wait_set armed = *wakers;
            if (weft_progress_arm(&armed)) {
                *wakers = armed;
                self->armed = true;
                self->will_come = true;
                return;
            }
        }
    }
}

/* Returns false if the program is inside MPI. */
static bool take_turn(weft_wait_set *wakers)
{
    self->will_come = false;
    if (!weft_lock_try()) {
        return false;
    }
    self->armed = false;
    if (weft_anybody_waits()) {
        weft_unlock_to_sleep(NULL); /* which leaves the waiter asleep */
        return false;
    }
    self->serving = true;
    serve(wakers);
    self->serving = false;
    weft_unlock();
    return true;
}

static void *run(void *unused)
{
    weft_in_background = true;
    weft_call = "progress in the background";
    pthread_setname_np(pthread_self(), WEFT_THREAD_PREFIX "progress");
    weft_helper_take_faults();
    const weft_wait_set timer_alone = {{{self->timer, POLLIN, 0}}, 1, WEFT_NO_LIMIT};
    for (weft_wait_set wakers = timer_alone;;) {
        weft_wait_set_sleep(&wakers);
        uint64_t expiries;
        if (wakers.descriptors[0].revents) {
            (void)!read(self->timer, &expiries, sizeof expiries);
        }
        if (self->stopping) {
            return unused;
        }
        wakers = timer_alone;
        const int64_t longer = (int64_t)weft_min(2 * self->patience, MOST_PATIENCE);
        self->patience = take_turn(&wakers) ? LEAST_PATIENCE : longer;
    }
}

/* The program's side */

static void set_timer(int64_t due)
{
    self->due = due;
    timerfd_settime(self->timer, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = weft_timespec(due)}, NULL);
}

/* Returns whether there was a thread. The timer is due at once, even for a thread that reads it
 * now, since that reads `stopping` afterwards. */
static bool ask_to_stop(void)
{
    self->stopping = true;
    if (!atomic_exchange(&self->running, false)) {
        return false;
    }
    timerfd_settime(self->timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    return true;
}

/* The libraries' destructors must not run under the thread's feet. If this thread exits with the
 * lock, the other may be waiting for that, and is harmless. */
static void stop_at_exit(void)
{
    self->exiting = true;
    if (ask_to_stop()) {
        const struct timespec limit = {.tv_sec = time(NULL) + 2};
        pthread_timedjoin_np(self->thread, NULL, &limit);
    }
}

static void forget_in_child(void)
{
    self->running = false;
    self->stopping = true;
}

static void make_thread(void)
{
    static bool hooked;
    if (!hooked) {
        hooked = true;
        pthread_atfork(NULL, NULL, forget_in_child);
        atexit(stop_at_exit);
    }
    self->timer = weft_descriptor_raised(timerfd_create(WEFT_CLOCK, TFD_NONBLOCK | TFD_CLOEXEC));
    const int error =
        self->timer < 0
            ? weft_fail(MPI_ERR_OTHER, "cannot make a timer: %s. Raise ulimit -n.", strerror(errno))
            : weft_helper_start(&self->thread, run);
    self->running = !error;
    if (error) {
        self->stopping = true;
        close(self->timer);
        fprintf(stderr, "weft: rank %d on %s: transfers will advance only inside MPI calls: %s\n",
                weft_here.rank, weft_host_name(), weft_error_message(error));
    }
}

/* `will_come` is set before the clock is read. So if the timer is found to be pending, the thread
 * has yet to clear it. */
static void call_thread(void)
{
    self->will_come = true;
    const int64_t now = weft_now();
    if (self->left_at == WEFT_NOT_LEFT_YET) {
        self->left_at = now;
        weft_worker.under_way--;
    }
    if (weft_worker.under_way == 0) {
        self->will_come = false;
        return;
    }
    if (!self->running && !self->stopping) {
        make_thread();
    }
    const bool prompt = self->overlaps > 0 && now - self->left_at < LEAST_PATIENCE;
    const int64_t due = now + (prompt ? PROMPT : self->patience);
    if (!self->stopping && (self->due <= now || self->due > due)) {
        set_timer(due);
    }
    fegetmode(&self->arithmetic);
}

void weft_background_hand_over(void)
{
    const int saved = errno;
    for (bool has_work = true; has_work && !self->will_come;) {
        weft_lock();
        call_thread();
        has_work = weft_worker.under_way > 0;
        weft_unlock();
        atomic_signal_fence(memory_order_seq_cst); /* as in weft_unlock_and_return */
    }
    errno = saved;
}

/* Long work counts as under way until its call returns, so that the return is timed. */
bool weft_background_expect_long(void)
{
    if (self->stopping || weft_peek(&weft_tool_callbacks)) {
        return false;
    }
    weft_worker.under_way += self->left_at != WEFT_NOT_LEFT_YET;
    self->left_at = WEFT_NOT_LEFT_YET;
    atomic_store_explicit(&self->will_come, false, memory_order_relaxed);
    return self->overlaps > 0;
}

void weft_background_time_absence(void)
{
    if (self->left_at == WEFT_NOT_LEFT_YET) {
        weft_worker.under_way--; /* The call that started the work waits for it. */
    } else if (weft_now() - self->left_at >= LONG_ABSENCE) {
        self->overlaps = OVERLAPS;
    } else if (self->overlaps > 0) {
        self->overlaps--;
    }
    self->left_at = 0;
}

void weft_background_start(void)
{
    *self = (weft_background_state){
        .exiting = self->exiting,
        .stopping = self->exiting || weft_settings.progress == WEFT_PROGRESS_OFF,
        .patience = LEAST_PATIENCE,
    };
}

void weft_background_stop(void)
{
    if (ask_to_stop()) {
        weft_unlock();
        pthread_join(self->thread, NULL);
        weft_lock();
        close(self->timer);
    }
}
