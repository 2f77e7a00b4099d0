/* Lays out the host's segment. */
#include "transport/shm.h"

#include "core/error.h"
#include "runtime/runtime.h"
#include "transport/segment.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    RINGS_BUDGET = 2 * 1024 * 1024,
    LARGEST_RING = 64 * 1024,
};
_Static_assert(RINGS_BUDGET / WEFT_MOST_LOCAL_RANKS / 8 >= WEFT_NEVER_CUT, "the smallest ring");

/* The first page of the segment: which processors the ranks may run on. */
typedef struct {
    _Atomic int counted;
    _Atomic int processors;
    _Atomic bool allowed[CPU_SETSIZE];
} census;
_Static_assert(sizeof(census) <= WEFT_POOL_PAGE, "the census has one page");

/* Where the parts of one rank's share begin. The doorbell is first. */
typedef struct {
    size_t ring_size;
    size_t controls;
    size_t rings;
    size_t pool;
    size_t size;
} share;

weft_channel *weft_channels;
static void *segment;
static size_t segment_bytes;
static bool crowded;

static share lay_out(size_t ranks)
{
    share s = {.ring_size = LARGEST_RING, .controls = sizeof(weft_doorbell)};
    while (s.ring_size * ranks > RINGS_BUDGET) {
        s.ring_size /= 2;
    }
    s.rings = weft_round_up(s.controls + ranks * sizeof(weft_ring_control), WEFT_POOL_PAGE);
    s.pool = weft_round_up(s.rings + ranks * weft_ring_footprint(s.ring_size), WEFT_POOL_PAGE);
    s.size = s.pool + WEFT_POOL_PAGES * WEFT_POOL_PAGE;
    return s;
}

static char *share_of(const share *s, int rank)
{
    return (char *)segment + WEFT_POOL_PAGE + rank * s->size;
}

static weft_ring ring_between(const share *s, int writer, int reader)
{
    char *base = share_of(s, reader);
    return (weft_ring){
        .records = base + s->rings + writer * weft_ring_footprint(s->ring_size),
        .control = (weft_ring_control *)(base + s->controls) + writer,
        .size = s->ring_size,
    };
}

/* The counters order nothing but each other: `counted` is raised last and read first. */
static void join_census(census *all)
{
    cpu_set_t mine;
    CPU_ZERO(&mine);
    sched_getaffinity(0, sizeof mine, &mine);
    for (int processor = 0; processor < CPU_SETSIZE; processor++) {
        if (CPU_ISSET(processor, &mine) && !atomic_exchange(&all->allowed[processor], true)) {
            all->processors++;
        }
    }
    all->counted++;
    while (all->counted < weft_here.local_size) {
        sched_yield();
    }
    crowded = all->processors < weft_here.local_size;
}

int weft_transport_host_of(weft_process process)
{
    (void)process;
    return 0;
}

bool weft_transport_crowded(void)
{
    return crowded;
}

int weft_transport_start(void)
{
    const int ranks = weft_here.local_size;
    if (ranks < weft_here.size) {
        return weft_fail(MPI_ERR_UNSUPPORTED_OPERATION,
                         "only %d of the job's %d ranks are on this host, and Weft has no network "
                         "transport. Run the job on one host.",
                         ranks, weft_here.size);
    }
    if (ranks > WEFT_MOST_LOCAL_RANKS) {
        return weft_fail(MPI_ERR_OTHER, "this host has %d ranks. Start at most %d on each host.",
                         ranks, WEFT_MOST_LOCAL_RANKS);
    }
    if (weft_here.size > 1) {
        WEFT_TRY(weft_segment_offer());
        WEFT_TRY(weft_runtime_exchange());
    }
    const share s = lay_out(ranks);
    segment_bytes = WEFT_POOL_PAGE + ranks * s.size;
    WEFT_TRY(weft_segment_map(segment_bytes, &segment));
    join_census(segment);

    weft_channels = malloc(ranks * sizeof *weft_channels);
    if (!weft_channels) {
        return weft_fail_memory(ranks * sizeof *weft_channels);
    }
    for (int rank = 0; rank < ranks; rank++) {
        weft_channels[rank] = (weft_channel){
            .in = ring_between(&s, rank, weft_here.local_rank),
            .out = ring_between(&s, weft_here.local_rank, rank),
            .process = {WEFT_OWN_JOB, weft_here.local_members[rank]},
            .doorbell = (weft_doorbell *)share_of(&s, rank),
            .pool = share_of(&s, rank) + s.pool,
        };
    }
    weft_shm_identify(&weft_channels[weft_here.local_rank].doorbell->identity);
    return MPI_SUCCESS;
}

void weft_transport_stop(void)
{
    free(weft_channels);
    munmap(segment, segment_bytes);
}
