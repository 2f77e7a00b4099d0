#include "engine/waiters.h"

#include "base/clock.h"
#include "base/lock.h"

typedef struct {
    const weft_waiter *waiter; /* NULL once it has been woken */
    pthread_cond_t bell;
    weft_link link;
} parked_thread;

static void wake(weft_link *link)
{
    parked_thread *thread = weft_container_of(link, parked_thread, link);
    weft_list_remove(&weft_worker.parked, link);
    thread->waiter = NULL;
    weft_worker.waiters_awake++;
    pthread_cond_signal(&thread->bell);
}

bool weft_waiters_enrol(weft_waiter *waiter)
{
    if (!waiter->enrolled) {
        waiter->enrolled = weft_now();
        weft_worker.waiters_awake++;
        weft_disturb(); /* Its call may have left work, and parking does not wake the watcher. */
    }
    weft_worker.watcher = weft_worker.watcher ? weft_worker.watcher : waiter;
    return weft_worker.watcher == waiter;
}

/* Whoever is awake will either become the watcher or come here too. */
void weft_waiters_leave(const weft_waiter *waiter)
{
    weft_worker.watcher = weft_worker.watcher == waiter ? NULL : weft_worker.watcher;
    weft_worker.waiters_awake--;
    weft_waiters_release();
    if (weft_worker.waiters_awake == 0 && weft_worker.parked.first) {
        wake(weft_worker.parked.first);
    }
}

void weft_waiters_release(void)
{
    for (weft_link *link = weft_worker.parked.first, *next; link; link = next) {
        next = link->next;
        const weft_waiter *waiter = weft_container_of(link, parked_thread, link)->waiter;
        if (waiter->over(waiter->context)) {
            wake(link);
        }
    }
}

void weft_waiters_park(const weft_waiter *waiter, int64_t nanoseconds)
{
    parked_thread self = {.waiter = waiter, .bell = PTHREAD_COND_INITIALIZER};
    const struct timespec deadline = weft_timespec(weft_now() + nanoseconds);
    weft_list_append(&weft_worker.parked, &self.link);
    weft_worker.waiters_awake--;
    pthread_cond_clockwait(&self.bell, &weft_mutex, WEFT_CLOCK, &deadline);
    if (self.waiter) {
        wake(&self.link);
    }
    pthread_cond_destroy(&self.bell);
} // NOLINT(clang-analyzer-core.StackAddressEscape): whoever woke this thread took it off the list.
