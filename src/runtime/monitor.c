#include "runtime/monitor.h"

#include "base/hash.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address; /* Its family is 0 if there is no monitor. */

static int tell(weft_monitor_news news, int code)
{
    const int connection =
        address.sun_family ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    if (connection < 0) {
        return -1;
    }
    const weft_monitor_message message = {news, code};
    int answer = -1;
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) == 0 &&
        TEMP_FAILURE_RETRY(send(connection, &message, sizeof message, MSG_NOSIGNAL)) > 0) {
        TEMP_FAILURE_RETRY(recv(connection, &answer, sizeof answer, 0));
    }
    close(connection);
    return answer;
}

int weft_monitor_join(const char *job)
{
    const char *name = getenv(WEFT_MONITOR_VARIABLE);
    if (name && strtoull(name, NULL, 16) == weft_hash_text(job)) {
        address.sun_family = AF_UNIX;
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    }
    return tell(WEFT_MONITOR_JOINED, 0);
}

bool weft_monitor_is_under_prterun(void)
{
    return address.sun_family && getenv(WEFT_MPIRUN_VARIABLE);
}

void weft_monitor_leave(void)
{
    tell(WEFT_MONITOR_LEFT, 0);
}

bool weft_monitor_abort(int code)
{
    return tell(WEFT_MONITOR_ABORTED, code) >= 0;
}

bool weft_monitor_tell_awaited(int rank)
{
    return tell(WEFT_MONITOR_AWAITS, rank) >= 0;
}

void weft_monitor_tell_spawned_failure(int wait_status)
{
    tell(WEFT_MONITOR_SPAWNED_FAILED, wait_status);
}
