#include "transport/host.h"

#include "base/error.h"
#include "base/random.h"
#include "cuda/loader.h"
#include "runtime/runtime.h"
#include "transport/host_directory.h"
#include "transport/liveness/health.h"
#include "transport/shm/segment.h"
#include "transport/shm/shm.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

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
    const size_t table_bytes = weft_here.size * (sizeof(weft_host_info) + sizeof(atomic_bool));
    const size_t control_bytes =
        weft_round_up(sizeof(weft_host_control) + table_bytes, getpagesize());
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
    weft_host_directory_unmap();
    munmap(weft_host.control, weft_host.bytes);
    close(weft_host.file);
    weft_host.control = NULL;
}

/* Launchers disagree on how to tell where a remote rank is, so each rank publishes its host's
 * record. Until there is a directory, the list in it spares a look-up for each of those ranks. */
static int publish_record(bool joining)
{
    weft_host_record *record;
    WEFT_TRY(weft_host_record_new(weft_spans_hosts() && !joining, NULL, 0, &record));
    const int error = weft_runtime_publish(WEFT_RANK_KEY, record, record->bytes);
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

/* A file's lock is the whole process's, and the heartbeat's thread takes one too. */
static pthread_mutex_t own_threads = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int weft_host_lock(weft_host_lock_name name)
{
    pthread_mutex_lock(&own_threads);
    if (set_lock(name, F_WRLCK)) {
        return MPI_SUCCESS;
    }
    const int error =
        weft_fail(MPI_ERR_NO_MEM, "cannot lock this host's shared memory: %s. Free some memory.",
                  strerror(errno));
    pthread_mutex_unlock(&own_threads);
    return error;
}

void weft_host_unlock(weft_host_lock_name name)
{
    set_lock(name, F_UNLCK);
    pthread_mutex_unlock(&own_threads);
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
    const weft_host_record *record = found;
    weft_host.control->hosts[rank] = record->host;
    weft_host_record_enter(record);
    free(found);
    return MPI_SUCCESS;
}

/* A flag is set before the heartbeat is woken, and orders nothing else. */
static atomic_bool *contacts(void)
{
    return (atomic_bool *)(weft_host.control->hosts + weft_here.size);
}

/* A rank whose host is unknown here has spoken first, so that host has taken note of this one. */
void weft_host_note_contact(int rank)
{
    const weft_host_info host = weft_host_of(rank);
    if (host.known && !atomic_exchange(&contacts()[host.first_rank], true)) {
        weft_shm_wake(weft_shm_heartbeat_doorbell());
    }
}

bool weft_host_has_contact(int first_rank)
{
    return contacts()[first_rank];
}

void weft_host_name_of(int rank, char name[MPI_MAX_PROCESSOR_NAME])
{
    const bool is_here = weft_local_rank_of(rank) >= 0;
    const weft_host_record *record = is_here ? NULL : weft_host_directory_find(rank);
    void *found = NULL;
    if (!is_here && !record &&
        weft_runtime_lookup(rank, WEFT_RANK_KEY, &found, &(size_t){0}) == MPI_SUCCESS) {
        record = found;
    }
    const char *unrecorded = is_here ? weft_host_name() : "another host";
    snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s",
             record ? weft_host_record_name(record) : unrecorded);
    free(found);
}
