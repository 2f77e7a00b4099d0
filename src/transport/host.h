/* What the ranks of one host know together: the node control block, at the start of their segment.
 */
#pragma once

#include "base/base.h"
#include "base/free_list.h"
#include "runtime/hardware.h"
#include "transport/shm/shared_arrays.h"

#include <stdatomic.h>

enum {
    WEFT_MOST_LOCAL_RANKS = 2048,
    WEFT_MOST_HOSTS = 1 << 30,
    WEFT_PROCESSOR_WORDS = 1024, /* for eight times as many processors as Linux can be built for */
    WEFT_MOST_PROCESSORS = 8192, /* whose localities are known */
};

typedef struct {
    uint16_t first;
    uint16_t last;
} weft_processor_range;

/* Where a rank runs. */
typedef struct {
    unsigned first_rank : 30; /* the lowest of its job on that host */
    unsigned gpus : 1;        /* whether that host expects to use one */
    unsigned known : 1;
} weft_host_info;

typedef struct {
    /* The rank that makes the segment writes the plain fields before it serves it. */
    uint64_t job_name; /* never 0 */
    weft_host_info own;

    /* A rank raises `joined` after it has counted its processors and published its address, and
     * `mapped` is set after all of `hosts`. The other atomics order nothing. */
    atomic_int joined;
    atomic_bool mapped;
    atomic_bool served; /* by a rank that stays until all have joined */
    atomic_int started;
    atomic_int crowding; /* 0 until it is decided, and then 1 + whether the host is crowded */
    atomic_int processors;
    atomic_ulong allowed[WEFT_PROCESSOR_WORDS]; /* a bit for each processor */

    /* For liveness/health.c */
    _Atomic uint64_t failure;
    _Atomic int64_t next_check;
    atomic_char states[WEFT_MOST_LOCAL_RANKS];
    atomic_int expected[WEFT_MOST_LOCAL_RANKS];

    /* For locality.c. A rank writes its binding before it counts as started, and `described` is set
     * after all of `localities`. */
    weft_processor_range bindings[WEFT_MOST_LOCAL_RANKS];
    atomic_bool described;
    weft_locality localities[WEFT_MOST_PROCESSORS];

    /* For host_directory.c. The length is set after the place and the contents. */
    uint64_t directory_place;
    atomic_size_t directory_bytes;

    weft_free_list window_space; /* for shared window segments, in the file past the segment */
    weft_shared_arrays shared_arrays;

    _Atomic weft_host_info hosts[]; /* by rank in the job, for the ranks of other hosts */
    /* Then come the flags of weft_host_note_contact, by rank. */
} weft_host_control;

typedef struct {
    weft_host_control *control;
    void *area; /* the rest of the segment */
    size_t bytes;
    int file;
    bool crowded;
} weft_host_state;

extern weft_host_state weft_host;

/* Neither waits for another rank to start or to stop. */
int weft_host_attach(size_t area_bytes);
void weft_host_detach(void);

/* Lets other ranks find this one, once its transports have started. `joining` promises that it
 * stays until all of the host's ranks have started. */
int weft_host_announce(bool joining);

/* Decides for good whether the host is crowded, by the ranks that have started, unless another rank
 * has. Call it before the first collective with another rank. */
void weft_host_decide_crowding(void);

/* Locks on bytes of the segment's file, which the kernel drops if their holder dies. They are past
 * those that liveness/health.c locks. */
typedef enum {
    WEFT_HOST_LOCK_WINDOW_SPACE = WEFT_MOST_LOCAL_RANKS,
    WEFT_HOST_LOCK_LOCALITIES,
    WEFT_HOST_LOCK_SHARED_ARRAYS, /* is taken before the window space's */
} weft_host_lock_name;

int weft_host_lock(weft_host_lock_name name);
void weft_host_unlock(weft_host_lock_name name);

/* Ends the sleep of every rank of the host, and of its heartbeat. Any thread may call it. */
void weft_host_wake_all(void);

/* Where a rank of this job runs. That is known for the members of every communicator. */
weft_host_info weft_host_of(int rank);

/* Asks the launcher where a rank that has started runs, unless that is known. */
int weft_host_look_up(int rank);

/* Tells this host's heartbeat that a rank here talks to that one, if it is known where that runs.
 */
void weft_host_note_contact(int rank);
bool weft_host_has_contact(int first_rank);

/* The name of the host of a rank of this job. */
void weft_host_name_of(int rank, char name[MPI_MAX_PROCESSOR_NAME]);
