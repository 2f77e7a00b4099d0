#include "core/lock.h"

bool weft_threaded;
pthread_mutex_t weft_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
_Thread_local const char *weft_call __attribute__((tls_model("initial-exec")));

static pthread_mutex_t lasting_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void weft_lasting_lock(void)
{
    pthread_mutex_lock(&lasting_mutex);
}

void weft_lasting_unlock(void)
{
    pthread_mutex_unlock(&lasting_mutex);
}
