#include "transport/host.h"

#include "base/error.h"
#include "base/random.h"
#include "cuda/loader.h"
#include "runtime/runtime.h"
#include "transport/liveness/health.h"
#include "transport/shm/segment.h"
#include "transport/shuffle.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MEMBERS_KEY "weft.members"
#define NAME_KEY "weft.host"

weft_host_state weft_host;

static bool spans_hosts(void)
{
    return weft_here.local_size < weft_here.size;
}

typedef struct {
    uint64_t job_name; /* Rank 0's counts. */
    int gpus;
    int members[WEFT_MOST_LOCAL_RANKS]; /* only as many as there are */
} host_record;

static int publish_members(void)
{
    host_record ours = {.job_name = weft_random() | 1, .gpus = weft_gpu_expected()};
    const size_t bytes = weft_here.local_size * sizeof(int);
    memcpy(ours.members, weft_here.local_members, bytes);
    return weft_runtime_publish(MEMBERS_KEY, &ours, offsetof(host_record, members) + bytes);
}

int weft_host_publish(void)
{
    if (weft_here.local_size > WEFT_MOST_LOCAL_RANKS) {
        return weft_fail(MPI_ERR_OTHER, "this host has %d ranks. Start at most %d on each host.",
                         weft_here.local_size, WEFT_MOST_LOCAL_RANKS);
    }
    if (spans_hosts() && weft_here.local_rank == 0) {
        WEFT_TRY(publish_members());
        WEFT_TRY(weft_runtime_publish(NAME_KEY, weft_host_name(), strlen(weft_host_name())));
    }
    return weft_segment_offer();
}

/* Launchers disagree on how to tell where a remote rank is, so each host's first rank has said whom
 * it has. The lowest rank that no host has claimed yet is the next such rank. */
static int map_hosts(weft_host_control *board)
{
    int *first_ranks = board->first_ranks;
    for (int rank = 0; rank < weft_here.size; rank++) {
        first_ranks[rank] = -1;
    }
    for (int first = 0; first < weft_here.size; first++) {
        if (first_ranks[first] >= 0) {
            continue;
        }
        void *found;
        size_t bytes;
        WEFT_TRY(weft_runtime_lookup(first, MEMBERS_KEY, &found, &bytes));
        const host_record *theirs = found;
        for (size_t i = 0; i < (bytes - offsetof(host_record, members)) / sizeof(int); i++) {
            first_ranks[theirs->members[i]] = first;
        }
        board->job_name = first == 0 ? theirs->job_name : board->job_name;
        board->gpus |= theirs->gpus;
        free(found);
    }
    return MPI_SUCCESS;
}

/* Linux refuses a mask that has no room for all its processors, as a cpu_set_t may not. */
static void count_processors(weft_host_control *board)
{
    unsigned long mine[WEFT_PROCESSOR_WORDS] = {0};
    sched_getaffinity(0, sizeof mine, (cpu_set_t *)mine);
    for (int word = 0; word < WEFT_PROCESSOR_WORDS; word++) {
        if (mine[word]) {
            const unsigned long earlier = atomic_fetch_or(&board->allowed[word], mine[word]);
            board->processors += __builtin_popcountl(mine[word] & ~earlier);
        }
    }
}

int weft_host_join(size_t area_bytes)
{
    const size_t board_bytes =
        weft_round_up(sizeof(weft_host_control) + weft_here.size * sizeof(int), getpagesize());
    void *segment;
    weft_host.bytes = board_bytes + area_bytes;
    WEFT_TRY(weft_segment_map(weft_host.bytes, &segment, &weft_host.file));
    weft_host_control *board = weft_host.control = segment;
    weft_host.area = (char *)segment + board_bytes;
    weft_health_arrive();

    if (spans_hosts() && weft_here.local_rank == 0) {
        WEFT_TRY(map_hosts(board));
    } else if (weft_here.local_rank == 0) {
        board->job_name = weft_random() | 1;
        board->gpus = weft_gpu_expected();
    }
    count_processors(board);
    return MPI_SUCCESS;
}

int weft_host_assemble(void)
{
    weft_host_control *board = weft_host.control;
    board->counted++;
    while (board->counted < weft_here.local_size) {
        WEFT_TRY(weft_health_check());
        usleep(50);
    }
    weft_host.crowded = weft_shuffling() ? weft_settings.shuffle % 2 == 0
                                         : board->processors < weft_here.local_size;
    return MPI_SUCCESS;
}

/* The host's PMIx server fails any fence that is pending when one of its members disconnects. So no
 * rank may go on, and perhaps start MPI again, until all of the host's have disconnected. */
void weft_host_leave(void)
{
    weft_runtime_disconnect();
    weft_health_depart();
    munmap(weft_host.control, weft_host.bytes);
    close(weft_host.file);
}

void weft_host_name_of(int rank, char name[MPI_MAX_PROCESSOR_NAME])
{
    void *found;
    size_t length;
    if (weft_here.local_ranks[rank] >= 0) {
        snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s", weft_host_name());
    } else if (weft_runtime_lookup(weft_host.control->first_ranks[rank], NAME_KEY, &found,
                                   &length)) {
        snprintf(name, MPI_MAX_PROCESSOR_NAME, "another host");
    } else {
        snprintf(name, MPI_MAX_PROCESSOR_NAME, "%.*s", (int)length, (char *)found);
        free(found);
    }
}
