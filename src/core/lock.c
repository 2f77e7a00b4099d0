#include "core/lock.h"

bool weft_threaded;
pthread_mutex_t weft_mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
_Thread_local const char *weft_call __attribute__((tls_model("initial-exec")));

static void (*wake_sleeper)(void);
static pthread_mutex_t lasting_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void weft_disturb(void)
{
    if (wake_sleeper) {
        wake_sleeper();
        wake_sleeper = NULL;
    }
}

void weft_unlock_and_disturb(void)
{
    weft_disturb();
    pthread_mutex_unlock(&weft_mutex);
}

void weft_unlock_to_sleep(void (*wake)(void))
{
    wake_sleeper = wake;
    if (weft_threaded) {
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
