#include "engine/worker.h"

#include "base/error.h"
#include "engine/am.h"
#include "engine/background.h"
#include "runtime/runtime.h"
#include "transport/jobs.h"

/* A receiver's budget for eager data is shared among all who might send to it. */
enum {
    CREDIT_BUDGET = 32 * 1024 * 1024,
    MOST_CREDIT = 8 * 1024 * 1024,
    LEAST_CREDIT = 32 * 1024,
};

weft_worker_state weft_worker;

static void hold(void *request)
{
    weft_background_disarm();
    weft_worker.under_way++;
    if (request) {
        ((weft_request *)request)->pending++;
        ((weft_request *)request)->holds++;
    }
}

static void release(void *request)
{
    weft_worker.under_way--;
    if (request) {
        ((weft_request *)request)->holds--;
        weft_request_part_done(request);
    }
}

weft_peer *weft_peer_search(weft_process process)
{
    weft_peer *peer = weft_rank_table_get(&weft_worker.jobs[process.job].peers, process.rank);
    weft_insist(peer ? MPI_SUCCESS : weft_fail_memory(sizeof *peer));
    return peer;
}

void weft_worker_admit(int job, int size)
{
    weft_job_peers *members = &weft_worker.jobs[job];
    if (!members->peers.buckets) {
        weft_rank_table_start(&members->peers, sizeof(weft_peer));
    }
    const size_t share = CREDIT_BUDGET / weft_max(size, weft_here.size);
    members->credit = weft_max(weft_min(share, MOST_CREDIT), LEAST_CREDIT);
    weft_worker.last_job = (int)weft_max(job, weft_worker.last_job);
}

static bool let_go_of(int job)
{
    weft_rank_table *peers = &weft_worker.jobs[job].peers;
    WEFT_FOR_EACH_RANK(entry, peers) {
        if (((const weft_peer *)entry->record)->busy) {
            return false;
        }
    }
    weft_rank_table_stop(peers);
    return true;
}

void weft_worker_forget_ended(void)
{
    if (!weft_worker.failed) {
        weft_jobs_forget_ended(let_go_of);
    }
}

int weft_worker_start(void)
{
    weft_worker_admit(WEFT_OWN_JOB, weft_here.size);
    weft_worker.under_way = 0;
    weft_requests_start();
    weft_background_start();
    weft_am_start();
    WEFT_TRY(weft_transport_start((weft_ownership){hold, release}));
    weft_loader_started();
    return MPI_SUCCESS;
}

void weft_worker_stop(void (*free_queued)(void))
{
    weft_background_stop();
    weft_transport_stop();
    weft_am_stop();
    free_queued();
    weft_requests_stop();
    weft_devices_stop();
    weft_loader_stop();
    for (int job = 0; job <= weft_worker.last_job; job++) {
        weft_rank_table_stop(&weft_worker.jobs[job].peers);
    }
    weft_worker.last_job = WEFT_OWN_JOB;
}
