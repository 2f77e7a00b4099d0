/* Matches messages, and counts and times them, on a host and between hosts. */
#include "coll/simulator/player.h"

enum {
    IN_RECORD = 32, /* Up to so many bytes share the line that announces a message. */
};

/* By host */
static calendar *ports_out;
static calendar *ports_in;

void start_network(void)
{
    ports_out = allocate(world.trial->ranks, sizeof *ports_out);
    ports_in = allocate(world.trial->ranks, sizeof *ports_in);
}

void stop_network(void)
{
    free_calendars(ports_out, world.trial->ranks);
    free_calendars(ports_in, world.trial->ranks);
}

static bool is_eager(int sender, const action *send)
{
    return world.host_of[sender] == world.host_of[send->peer] &&
           send->bytes < costs.shortest_direct;
}

static double time_to_first_piece(size_t bytes)
{
    return (double)weft_min(bytes, costs.piece) / costs.copy_bandwidth;
}

void start_send(int rank, const action *a)
{
    process *p = &processes[rank];
    p->sent += a->bytes;
    p->now.time += costs.message;
    transfer *t = start_transfer(rank, a);
    if (is_eager(rank, a)) {
        t->started.time += time_to_first_piece(a->bytes);
        p->now.time += (double)a->bytes / costs.copy_bandwidth;
        p->copied += a->bytes;
    }
}

static double carry_between_hosts(int sender, int receiver, size_t bytes, double start)
{
    const double duration = network.gap + (double)bytes / network.bandwidth;
    const double sent = book(&ports_out[world.host_of[sender]], start, duration);
    const double received = book(&ports_in[world.host_of[receiver]], start, duration);
    return later_time(sent, received) + network.latency;
}

/* A long operand is not for the kernel to copy, since it is combined out of shared memory. */
static double carry_on_host(int sender, int receiver, const action *receive, double start)
{
    const size_t bytes = receive->bytes;
    start = fetch_from(sender, receiver, WEFT_CACHE_LINE, start);
    if (bytes < costs.shortest_direct) {
        return fetch_from(sender, receiver, bytes > IN_RECORD ? bytes : 0, start);
    }
    if (receive->verb != WEFT_COMBINE) {
        lines theirs = {.writer = sender, .in_kernel = true};
        return fetch(&theirs, receiver, bytes, work(receiver, costs.kernel_call, start));
    }
    start = later_time(start, processes[sender].now.time);
    processes[sender].copied += bytes;
    const double written = work(sender, (double)bytes / costs.copy_bandwidth, start);
    return later_time(written,
                      fetch_from(sender, receiver, bytes, start + time_to_first_piece(bytes)));
}

/* Counts a message, and returns when its receiver is done with it. The network carries it as soon
 * as both sides have started, and on a host the receiver's own core does. */
static moment carry(int sender, int receiver, const transfer *send, const transfer *posted)
{
    const action *receive = &posted->action;
    const bool crosses = world.host_of[sender] != world.host_of[receiver];
    traffic *counts = crosses ? &world.outcome.between_hosts : &world.outcome.on_hosts;
    counts->messages++;
    counts->bytes += receive->bytes;
    if (crosses) {
        connect_ranks(sender, receiver);
    }

    const bool combines = receive->verb == WEFT_COMBINE;
    processes[receiver].copied += combines || !crosses ? receive->bytes : 0;
    const moment start = later(send->started, crosses ? posted->started : processes[receiver].now);
    const double arrived = crosses
                               ? carry_between_hosts(sender, receiver, receive->bytes, start.time)
                               : carry_on_host(sender, receiver, receive, start.time);
    const double arithmetic = combines ? (double)receive->bytes / costs.combine_bandwidth : 0;
    const double taken = later_time(arrived, processes[receiver].now.time);
    return (moment){work(receiver, costs.message + arithmetic, taken), start.steps + 1,
                    start.network_steps + crosses};
}

static void match(transfer *send, transfer *receive)
{
    const int sender = receive->action.peer;
    const int receiver = send->action.peer;
    if (send->action.bytes != receive->action.bytes) {
        report(LENGTHS_DIFFER, receiver);
        return;
    }
    write_out(receiver, &receive->action, send->action.left);
    pass_news(news_of(sender), receiver);
    const moment arrival = carry(sender, receiver, send, receive);
    complete(sender, send, is_eager(sender, &send->action) ? send->started : arrival);
    complete(receiver, receive, arrival);
}

void match_message(int rank, transfer *ours)
{
    const bool sends = ours->action.verb == WEFT_SEND;
    transfer *theirs = first_unmatched(ours->action.peer, rank, !sends);
    if (theirs) {
        match(sends ? ours : theirs, sends ? theirs : ours);
    }
}
