#include "transport/host_tree.h"

#include "base/error.h"
#include "runtime/runtime.h"
#include "transport/host_directory.h"
#include "transport/ucx/hosts.h"

enum {
    FAN_OUT = 8
};

#define LONGEST_RETRY (250 * (int64_t)WEFT_MILLISECOND)

typedef struct {
    int (*wait)(int64_t limit);
    void (*wake)(void);
    weft_host_link *parent; /* NULL at the root */
    char *records;          /* that have yet to be passed on */
    size_t bytes;
    size_t room;
    int listed; /* ranks, since the records last were */
} gathering;

static int parent_of(int first_rank)
{
    return weft_host_of(first_rank / FAN_OUT).first_rank;
}

/* The parent's records come only after it has had all of this host's. */
static void take_records(void *context, const void *records, size_t bytes)
{
    gathering *self = context;
    if (self->bytes + bytes > self->room) {
        self->room = 2 * self->bytes + bytes;
        self->records = realloc(self->records, self->room);
        weft_insist(self->records ? MPI_SUCCESS : weft_fail_memory(self->room));
    }
    const char *end = mempcpy(self->records + self->bytes, records, bytes);
    while (self->records + self->bytes < end) {
        const weft_host_record *record = (const void *)(self->records + self->bytes);
        weft_host_record_enter(record);
        self->listed += record->listed;
        self->bytes += record->bytes;
    }
}

/* For the root, that is the first rank of one of its children. */
static int lowest_remote_rank(void)
{
    int rank = 0;
    while (weft_local_rank_of(rank) >= 0) {
        rank++;
    }
    return rank;
}

/* Waits until a rank has published a key. The launcher may answer as soon as it has published any.
 */
static int await_key(const gathering *self, int rank, const char *key)
{
    for (int64_t pause = WEFT_MILLISECOND;; pause = (int64_t)weft_min(2 * pause, LONGEST_RETRY)) {
        weft_runtime_call *probe;
        WEFT_TRY(weft_runtime_probe(rank, key, self->wake, &probe));
        int error = MPI_SUCCESS;
        while (!error && !weft_runtime_call_is_over(probe)) {
            error = self->wait(WEFT_NO_LIMIT);
        }
        bool found;
        WEFT_TRY(weft_runtime_call_end(probe, error, &found));
        if (found) {
            return MPI_SUCCESS;
        }
        for (const int64_t due = weft_now() + pause; weft_now() < due;) {
            WEFT_TRY(self->wait(due - weft_now()));
        }
    }
}

static int link_to(const gathering *self, int first_rank, weft_host_link **link)
{
    WEFT_TRY(await_key(self, first_rank, WEFT_HOSTS_KEY));
    return weft_ucx_hosts_need(first_rank, link);
}

/* The root tries one of its children too. If no host can reach another, it is then the one to say
 * so. */
static int begin(gathering *self)
{
    weft_host_record *own;
    WEFT_TRY(weft_ucx_hosts_own_record(&own));
    take_records(self, own, own->bytes);
    free(own);
    if (weft_here.rank == 0) {
        return link_to(self, lowest_remote_rank(), &(weft_host_link *){0});
    }
    WEFT_TRY(await_key(self, weft_here.rank / FAN_OUT, WEFT_RANK_KEY));
    WEFT_TRY(weft_host_look_up(weft_here.rank / FAN_OUT));
    return link_to(self, parent_of(weft_here.rank), &self->parent);
}

static int gather(gathering *self)
{
    while (self->listed < weft_here.size) {
        if (self->parent && self->bytes > 0) {
            weft_ucx_hosts_send(self->parent, self->records, self->bytes);
            self->bytes = 0;
            self->listed = 0;
        }
        WEFT_TRY(self->wait(WEFT_NO_LIMIT));
    }
    return MPI_SUCCESS;
}

static int pass_down(const gathering *self)
{
    WEFT_TRY(weft_host_directory_store(self->records, self->bytes));
    WEFT_FOR_EACH_HOST(record) {
        const int first_rank = record->host.first_rank;
        if (first_rank != 0 && parent_of(first_rank) == weft_here.rank) {
            weft_host_link *child;
            WEFT_TRY(weft_ucx_hosts_need(first_rank, &child));
            weft_ucx_hosts_send_directory(child);
        }
    }
    return MPI_SUCCESS;
}

int weft_host_tree_exchange(int (*wait)(int64_t limit), void (*wake)(void))
{
    gathering self = {.wait = wait, .wake = wake};
    weft_ucx_hosts_take_records(take_records, &self);
    int error = begin(&self);
    error = error ? error : gather(&self);
    error = error ? error : pass_down(&self);
    weft_ucx_hosts_take_records(NULL, NULL);
    free(self.records);
    return error;
}
