#include "base/threads.h"

#include "base/error.h"

#include <string.h>
#include <sys/prctl.h>

/* A new thread takes the name and the signal mask of the one that starts it. */
weft_thread_traits weft_helpers_begin(void)
{
    weft_thread_traits before = {0};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before.blocked);
    prctl(PR_GET_NAME, before.name);
    prctl(PR_SET_NAME, WEFT_THREAD_PREFIX "helper");
    return before;
}

void weft_helpers_end(const weft_thread_traits *before)
{
    prctl(PR_SET_NAME, before->name);
    pthread_sigmask(SIG_SETMASK, &before->blocked, NULL);
}

int weft_helper_start(pthread_t *thread, void *(*run)(void *))
{
    const weft_thread_traits traits = weft_helpers_begin();
    const int problem = pthread_create(thread, NULL, run, NULL);
    weft_helpers_end(&traits);
    if (problem) {
        return weft_fail(MPI_ERR_OTHER, "cannot start a thread: %s. Raise ulimit -u.",
                         strerror(problem));
    }
    return MPI_SUCCESS;
}

void weft_helper_take_faults(void)
{
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    sigaddset(&faults, SIGFPE);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
}
