#include "transport/host.h"

#include "base/error.h"
#include "base/random.h"
#include "cuda/loader.h"
#include "runtime/runtime.h"
#include "transport/liveness/health.h"
#include "transport/shm/segment.h"
#include "transport/shm/shm.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Launchers disagree on how to tell where a remote rank is, so each rank publishes this. */
typedef struct {
    weft_host_info host;
    int listed;
    int members[]; /* so many of the host's ranks, and then its name */
} rank_record;

weft_host_state weft_host;

/* Linux refuses a mask that has no room for all its processors, as a cpu_set_t may not. */
static void count_processors(weft_host_control *control)
{
    unsigned long mine[WEFT_PROCESSOR_WORDS] = {0};
    sched_getaffinity(0, sizeof mine, (cpu_set_t *)mine);
    size_t first = WEFT_MOST_PROCESSORS - 1;
    size_t last = 0;
    for (size_t word = 0; word < WEFT_PROCESSOR_WORDS; word++) {
        if (mine[word]) {
            first = weft_min(first, 64 * word + __builtin_ctzl(mine[word]));
            last = weft_min(WEFT_MOST_PROCESSORS - 1, 64 * word + 63 - __builtin_clzl(mine[word]));
            const unsigned long earlier = atomic_fetch_or(&control->allowed[word], mine[word]);
            control->processors += __builtin_popcountl(mine[word] & ~earlier);
        }
    }
    control->bindings[weft_here.local_rank] = (weft_processor_range){first, last};
}

int weft_host_attach(size_t area_bytes)
{
    const size_t control_bytes = weft_round_up(
        sizeof(weft_host_control) + weft_here.size * sizeof(weft_host_info), getpagesize());
    void *segment;
    weft_host = (weft_host_state){.bytes = control_bytes + area_bytes};
    WEFT_TRY(weft_segment_map(weft_host.bytes, &segment, &weft_host.file));
    weft_host_control *control = weft_host.control = segment;
    weft_host.area = (char *)segment + control_bytes;
    if (!control->job_name) {
        control->job_name = (weft_spans_hosts() ? weft_runtime_start_name() : weft_random()) | 1;
        control->own = (weft_host_info){weft_here.local_members[0], weft_gpu_expected(), true};
    }
    count_processors(control);
    control->started++;
    return weft_health_start();
}

void weft_host_detach(void)
{
    weft_segment_stop_serving();
    weft_health_stop();
    munmap(weft_host.control, weft_host.bytes);
    close(weft_host.file);
    weft_host.control = NULL;
}

/* One list spares a look-up for each of the host's ranks. Where all join, the first rank's will do.
 */
static int publish_record(bool joining)
{
    const bool lists = weft_spans_hosts() && (!joining || weft_here.local_rank == 0);
    const size_t list_bytes = lists ? weft_here.local_size * sizeof(int) : 0;
    const size_t bytes = sizeof(rank_record) + list_bytes + strlen(weft_host_name()) + 1;
    rank_record *record = malloc(bytes);
    if (!record) {
        return weft_fail_memory(bytes);
    }
    *record = (rank_record){weft_host.control->own, lists ? weft_here.local_size : 0};
    stpcpy(mempcpy(record->members, weft_here.local_members, list_bytes), weft_host_name());
    const int error = weft_runtime_publish(WEFT_RANK_KEY, record, bytes);
    free(record);
    return error ? error : weft_runtime_commit();
}

int weft_host_announce(bool joining)
{
    weft_host_control *control = weft_host.control;
    if (control->started == weft_here.local_size ||
        (joining ? atomic_exchange(&control->served, true) : control->served)) {
        weft_segment_stop_serving();
    } else {
        WEFT_TRY(weft_segment_serve());
    }
    if (!joining) {
        weft_host_wake_all();
    }
    return weft_here.size > 1 ? publish_record(joining) : MPI_SUCCESS;
}

void weft_host_decide_crowding(void)
{
    weft_host_control *control = weft_host.control;
    const bool crowded =
        weft_shuffling() ? weft_settings.shuffle % 2 == 0 : control->processors < control->started;
    atomic_compare_exchange_strong(&control->crowding, &(int){0}, 1 + crowded);
    weft_host.crowded = control->crowding > 1;
}

static bool set_lock(weft_host_lock_name name, short type)
{
    const struct flock lock = {.l_type = type, .l_start = name, .l_len = 1};
    return TEMP_FAILURE_RETRY(fcntl(weft_host.file, F_SETLKW, &lock)) == 0;
}

int weft_host_lock(weft_host_lock_name name)
{
    return set_lock(name, F_WRLCK)
               ? MPI_SUCCESS
               : weft_fail(MPI_ERR_NO_MEM,
                           "cannot lock this host's shared memory: %s. Free some memory.",
                           strerror(errno));
}

void weft_host_unlock(weft_host_lock_name name)
{
    set_lock(name, F_UNLCK);
}

void weft_host_wake_all(void)
{
    for (int rank = 0; rank < weft_here.local_size; rank++) {
        weft_shm_wake(weft_shm.channels[rank].doorbell);
    }
    weft_shm_wake(weft_shm_heartbeat_doorbell());
}

weft_host_info weft_host_of(int rank)
{
    return weft_local_rank_of(rank) >= 0 ? weft_host.control->own : weft_host.control->hosts[rank];
}

int weft_host_look_up(int rank)
{
    if (weft_host_of(rank).known) {
        return MPI_SUCCESS;
    }
    void *found;
    WEFT_TRY(weft_runtime_lookup(rank, WEFT_RANK_KEY, &found, &(size_t){0}));
    const rank_record *record = found;
    weft_host.control->hosts[rank] = record->host;
    for (int index = 0; index < record->listed; index++) {
        weft_host.control->hosts[record->members[index]] = record->host;
    }
    free(found);
    return MPI_SUCCESS;
}

void weft_host_name_of(int rank, char name[MPI_MAX_PROCESSOR_NAME])
{
    void *found = NULL;
    const char *text = weft_local_rank_of(rank) >= 0 ? weft_host_name() : "another host";
    if (weft_local_rank_of(rank) < 0 &&
        weft_runtime_lookup(rank, WEFT_RANK_KEY, &found, &(size_t){0}) == MPI_SUCCESS) {
        const rank_record *record = found;
        text = (const char *)(record->members + record->listed);
    }
    snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s", text);
    free(found);
}
