#include "base/lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    REVOKER_NAP_MICROSECONDS = 50
};

WEFT_QUICK_THREAD_LOCAL const char *weft_call;
WEFT_QUICK_THREAD_LOCAL bool weft_in_background;
WEFT_QUICK_THREAD_LOCAL bool weft_has_bias;
atomic_bool weft_bias_held;
atomic_bool weft_bias_revoked;
atomic_bool weft_lock_shared;
pthread_mutex_t weft_mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

static bool bias_given;
static atomic_int blocked; /* threads, on the mutex. It orders nothing. */
static void (*wake_sleeper)(void);
static pthread_mutex_t lasting_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static long membarrier(int command)
{
    return syscall(SYS_membarrier, command, 0, 0);
}

/* A forked child has lost the threads that may have held the locks. */
static void reset_in_child(void)
{
    weft_bias_held = false;
    blocked = 0;
    weft_mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    lasting_mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/* Without membarrier, as under some sandboxes, a bias could never be revoked. Registering takes
 * milliseconds once a process has a second thread, so it is done before PMIx starts one. */
static void give_bias(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
    bias_given = true;
    weft_has_bias = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0;
    weft_bias_revoked = true;
}

/* After the barrier, the biased thread has either shown that it holds the lock, or will see that it
 * may not. Returns whether it holds it. If it seems to, its unlock may be on the way, and so the
 * barrier is made again. */
static bool revoke_bias(void)
{
    if (!weft_bias_revoked || weft_bias_held) {
        weft_bias_revoked = true;
        membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    }
    return atomic_load_explicit(&weft_bias_held, memory_order_acquire);
}

void weft_lock_mutex(void)
{
    if (weft_has_bias) {
        weft_unlock();
    }
    if (pthread_mutex_trylock(&weft_mutex) != 0) {
        blocked++;
        pthread_mutex_lock(&weft_mutex);
        blocked--;
    }
    if (weft_threaded()) {
        weft_has_bias = false;
        return;
    }
    if (!bias_given) {
        give_bias();
    }
    if (weft_has_bias) {
        weft_bias_held = true;
        weft_bias_revoked = false;
        pthread_mutex_unlock(&weft_mutex);
        return;
    }
    weft_lock_shared = !weft_in_background;
    while (revoke_bias()) {
        usleep(REVOKER_NAP_MICROSECONDS);
    }
}

bool weft_lock_try(void)
{
    if (pthread_mutex_trylock(&weft_mutex) != 0) {
        return false;
    }
    const bool held = revoke_bias();
    if (held) {
        pthread_mutex_unlock(&weft_mutex);
    }
    return !held;
}

bool weft_lock_is_wanted(void)
{
    return blocked > 0;
}

void weft_unlock_mutex(void)
{
    weft_disturb();
    pthread_mutex_unlock(&weft_mutex);
}

void weft_disturb(void)
{
    if (wake_sleeper) {
        wake_sleeper();
        wake_sleeper = NULL;
    }
}

void weft_unlock_to_sleep(void (*wake)(void))
{
    wake_sleeper = wake ? wake : wake_sleeper;
    if (weft_has_bias) {
        weft_unlock();
    } else {
        pthread_mutex_unlock(&weft_mutex);
    }
}

bool weft_lock_after_sleep(void)
{
    weft_lock();
    const bool disturbed = !wake_sleeper;
    wake_sleeper = NULL;
    return disturbed;
}

void weft_lasting_lock(void)
{
    pthread_mutex_lock(&lasting_mutex);
}

void weft_lasting_unlock(void)
{
    pthread_mutex_unlock(&lasting_mutex);
}
