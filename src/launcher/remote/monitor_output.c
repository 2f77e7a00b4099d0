#include "launcher/remote/monitor_output.h"

#include "launcher/quit.h"
#include "launcher/report/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* For stdout, and for stderr unless that is merged with it. */
static output_relay *relays[2];
static rank_output outputs[2];
static int relay_ends[2];
static int rank_ends[2];
static int count;

void monitor_output_open(const job_output *wanted, rank_place place)
{
    if (!wanted->prefix && !wanted->merged && rank_output_count_files(wanted) == 0) {
        return;
    }
    for (; count < (wanted->merged ? 1 : 2); count++) {
        int ends[2];
        require(pipe2(ends, O_CLOEXEC), "make a pipe");
        outputs[count] = rank_output_open(wanted, STDOUT_FILENO + count, place);
        relay_ends[count] = ends[0];
        rank_ends[count] = ends[1];
    }
}

void monitor_output_start(void)
{
    for (int index = 0; index < count; index++) {
        relays[index] = relay_start_for_one(STDOUT_FILENO + index);
        relay_add(relays[index], relay_ends[index], outputs[index]);
        close(rank_ends[index]);
    }
}

void monitor_output_attach(void)
{
    if (count > 0) {
        dup2(rank_ends[0], STDOUT_FILENO);
        dup2(rank_ends[count - 1], STDERR_FILENO);
    }
}

void monitor_output_await_end(int64_t deadline)
{
    for (int index = 0; index < count; index++) {
        relay_await_end(relays[index], deadline);
    }
}

int monitor_output_catch_up(void)
{
    int lost = 0;
    for (int index = 0; index < count; index++) {
        const int error = relay_catch_up(relays[index]);
        lost = error && error != EPIPE ? error : lost;
    }
    return lost;
}
