/* Starts and stops the checks, and lets the folders below reach them. */
#include "base/observer.h"
#include "check/parts.h"
#include "check/shadow.h"

#include <pthread.h>

static void start(weft_comm *job)
{
    weft_check_job = job;
    weft_observe_always();
    weft_watches_start();
    weft_shadow_start();
}

static int stop(weft_comm *among)
{
    weft_comm *job = weft_check_job;
    weft_check_job = NULL;
    WEFT_TRY(weft_leftovers_report(among ? among : job));
    weft_watches_stop();
    weft_shadow_stop();
    weft_comm_release(job);
    return MPI_SUCCESS;
}

static void install(void)
{
    weft_checker = (weft_checker_hooks){
        .start = start,
        .stop = stop,
        .send = weft_messages_send,
        .matched = weft_messages_matched,
        .idle = weft_deadlock_idle,
        .linger = weft_messages_linger,
        .operate = weft_operate_guarded,
    };
}

void weft_checks_install(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}
