#include "base/lock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    REVOKER_NAP_MICROSECONDS = 50
};

WEFT_QUICK_THREAD_LOCAL const char *weft_call;
WEFT_QUICK_THREAD_LOCAL bool weft_has_bias;
atomic_bool weft_bias_held;
atomic_bool weft_bias_revoked;
pthread_mutex_t weft_mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;

static bool bias_given;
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
    weft_mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    lasting_mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/* Without membarrier, as under some sandboxes, a bias could never be revoked. */
static void give_bias(void)
{
    const long commands = membarrier(MEMBARRIER_CMD_QUERY);
    pthread_atfork(NULL, NULL, reset_in_child);
    bias_given = true;
    weft_has_bias = commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    weft_bias_held = weft_has_bias;
    weft_bias_revoked = !weft_has_bias;
}

/* After the barrier, the biased thread has either shown that it holds the lock, or will see that it
 * may not. Registering can take milliseconds, so a program with one thread is spared it. */
static void revoke_bias(void)
{
    weft_bias_revoked = true;
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    while (atomic_load_explicit(&weft_bias_held, memory_order_acquire)) {
        usleep(REVOKER_NAP_MICROSECONDS);
    }
}

void weft_lock_mutex(void)
{
    if (weft_has_bias) {
        weft_unlock();
        weft_has_bias = false;
    }
    pthread_mutex_lock(&weft_mutex);
    if (weft_threaded()) {
        return;
    }
    if (bias_given) {
        revoke_bias();
        return;
    }
    give_bias();
    if (weft_has_bias) {
        pthread_mutex_unlock(&weft_mutex);
    }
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
    wake_sleeper = wake;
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
