#include "launcher/event.h"

#include "launcher/quit.h"

#include <fcntl.h>
#include <unistd.h>

static int ends[2];

int event_open(void)
{
    require(pipe2(ends, O_CLOEXEC), "make a pipe");
    require(fcntl(ends[0], F_SETFL, O_NONBLOCK), "set up a pipe");
    return ends[0];
}

void event_post(event_kind kind, int rank, int value)
{
    const job_event event = {kind, rank, value};
    require((int)write(ends[1], &event, sizeof event), "report an event");
}

bool event_take(job_event *event)
{
    return read(ends[0], event, sizeof *event) == sizeof *event;
}
