#include "launcher/remote/lifeline.h"

#include "launcher/quit.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

group_lifeline lifeline_tie(pid_t leader)
{
    group_lifeline lifeline;
    require(pipe(lifeline.ends), "make a pipe");
    for (int end = 0; end < 2; end++) {
        fcntl(lifeline.ends[end], F_SETOWN, -leader);
        fcntl(lifeline.ends[end], F_SETSIG, SIGKILL);
        fcntl(lifeline.ends[end], F_SETFL, O_ASYNC);
    }
    return lifeline;
}

void lifeline_untie(group_lifeline lifeline)
{
    for (int end = 0; end < 2; end++) {
        fcntl(lifeline.ends[end], F_SETFL, 0);
    }
}
