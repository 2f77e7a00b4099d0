#include "core/lock.h"

bool weft_threaded;
pthread_mutex_t weft_mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
_Thread_local const char *weft_call __attribute__((tls_model("initial-exec")));
