#include "coll/simulator/caches.h"

#include <math.h>
#include <stdlib.h>

static calendar *cores;        /* by rank */
static calendar *socket_links; /* by host, and then by the socket that they leave */

static size_t link_count(void)
{
    return (size_t)world.trial->ranks * world.sockets;
}

void start_caches(void)
{
    cores = allocate(world.trial->ranks, sizeof *cores);
    socket_links = allocate(link_count(), sizeof *socket_links);
}

void stop_caches(void)
{
    free_calendars(cores, world.trial->ranks);
    free_calendars(socket_links, link_count());
}

void free_lines(lines *l)
{
    free(l->visits);
    free(l->turns.bookings);
}

double work(int rank, double duration, double start)
{
    return book(&cores[rank], start, duration);
}

void forget_work(int rank)
{
    cores[rank].count = 0;
}

static int cache_of(int rank)
{
    return world.seats[rank].locality.domains[WEFT_DOMAIN_L3_CACHE];
}

static int socket_of(int rank)
{
    return world.seats[rank].locality.domains[WEFT_DOMAIN_SOCKET];
}

distance distance_between(int a, int b)
{
    return cache_of(a) == cache_of(b)     ? SAME_CACHE
           : socket_of(a) == socket_of(b) ? SAME_SOCKET
                                          : OTHER_SOCKET;
}

typedef struct {
    distance distance;
    double ready;
} source;

/* The nearest cache that has asked for the lines by `time`, or else the writer's. */
static source nearest(const lines *l, int reader, double time)
{
    source best = {distance_between(l->writer, reader), 0};
    const int first = socket_of(reader) * world.caches_a_socket;
    for (int cache = first; l->visits && cache < first + world.caches_a_socket; cache++) {
        const visit *v = &l->visits[cache];
        const distance d = cache == cache_of(reader) ? SAME_CACHE : SAME_SOCKET;
        if (v->made && v->asked <= time &&
            (d < best.distance || (d == best.distance && v->arrived < best.ready))) {
            best = (source){d, v->arrived};
        }
    }
    return best;
}

static void record_visit(lines *l, int reader, double asked, double arrived)
{
    if (!l->visits) {
        l->visits = allocate((size_t)world.sockets * world.caches_a_socket, sizeof *l->visits);
    }
    visit *v = &l->visits[cache_of(reader)];
    if (!v->made || asked < v->asked) {
        *v = (visit){true, asked, arrived};
    }
}

/* Readers are not played strictly in the order of time. Lines cross for the first that is played,
 * but no reader is timed as if it had them from a cache that asked later than it did. */
double fetch(lines *l, int reader, size_t bytes, double start)
{
    if (world.trial->untimed || bytes == 0) {
        return start;
    }
    const size_t count = (bytes + WEFT_CACHE_LINE - 1) / WEFT_CACHE_LINE;
    const distance crossed = nearest(l, reader, INFINITY).distance;
    world.outcome.lines_across_caches += crossed >= SAME_SOCKET ? count : 0;
    world.outcome.lines_across_sockets += crossed == OTHER_SOCKET ? count : 0;

    const source from = nearest(l, reader, start);
    const distance_model *far = &costs.at[from.distance];
    const double served = l->shared ? book(&l->turns, start, far->turn) - far->turn : start;
    const double serial = costs.serial_share * far->latency;
    const double copy = (double)((count - 1) * WEFT_CACHE_LINE) / far->bandwidth *
                        (l->in_kernel ? costs.kernel_slowdown : 1);
    double end =
        later_time(work(reader, serial + copy, served + far->latency - serial), from.ready);
    if (crossed == OTHER_SOCKET) {
        calendar *link =
            &socket_links[world.host_of[reader] * world.sockets + socket_of(l->writer)];
        const double passage = (double)(count * WEFT_CACHE_LINE) / costs.socket_bandwidth;
        end = later_time(end, book(link, served, passage));
    }
    if (l->shared) {
        record_visit(l, reader, start, end);
    }
    return end;
}
