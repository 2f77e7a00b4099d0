#include "transport/ucx/hosts.h"

#include "base/error.h"
#include "buffer/host_copy.h"
#include "runtime/runtime.h"
#include "transport/liveness/health.h"
#include "transport/ucx/errors.h"
#include "transport/ucx/probe.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* UCX gives one status whether a connection is refused or its packets are lost. But a refusal comes
 * at once. So a host is out of reach if tries have failed for long, and the next is not refused. */
#define LONGEST_REFUSAL WEFT_SECOND
#define LONGEST_SILENCE (12 * (int64_t)WEFT_SECOND)
#define LONGEST_CONNECT (60 * (int64_t)WEFT_SECOND)

typedef struct {
    weft_host_link link;
    ucp_ep_h endpoint;
    ucs_status_t status; /* of the endpoint */
    bool needed;
    int unsent;
    int tries;
    int64_t first_try;
    int64_t last_try;
} connection;

typedef struct {
    connection *to;
    weft_host_header header;
    char records[];
} message;

/* The address in a host's record. A key is mostly zeros, of which those at its end are left out. */
typedef struct {
    uint32_t target_bytes;
    char bytes[]; /* the probes' target, and then the worker's address */
} host_address;

weft_rank_table weft_host_links;

static struct hosts_state {
    weft_ucx_worker worker;
    void (*take_records)(void *context, const void *records, size_t bytes);
    void *context;
    int64_t probe_due;
} self;

weft_host_link *weft_ucx_hosts_link(int rank)
{
    connection *found = weft_rank_table_get(&weft_host_links, rank);
    if (!found) {
        weft_runtime_die(weft_fail_memory(sizeof *found));
    }
    found->link.rank = rank;
    return &found->link;
}

static ucs_status_t on_message(void *unused, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *attributes)
{
    (void)unused;
    (void)attributes;
    weft_host_header theirs;
    if (header_length != sizeof theirs) {
        return UCS_OK;
    }
    memcpy(&theirs, header, sizeof theirs);
    weft_host_link *link = weft_ucx_hosts_link((int)theirs.from);
    link->state = link->state == WEFT_LINK_UNANSWERED ? WEFT_LINK_ANSWERED : link->state;
    link->theirs.failure = weft_max(link->theirs.failure, theirs.news.failure);
    link->theirs.phase = weft_max(link->theirs.phase, theirs.news.phase);
    link->theirs.acknowledged = weft_max(link->theirs.acknowledged, theirs.news.acknowledged);
    if (length > 0 && self.take_records) {
        self.take_records(self.context, data, length);
    }
    return UCS_OK;
}

static void on_broken(void *broken, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    ((connection *)broken)->status = status;
}

/* With few peers UCX chooses reliable connections, which alone can carry probes. */
int weft_ucx_hosts_open(void)
{
    self = (struct hosts_state){.worker = {.key = WEFT_HOSTS_KEY, .between_hosts = true}};
    weft_rank_table_start(&weft_host_links, sizeof(connection));
    WEFT_TRY(weft_ucx_worker_open(&self.worker, 2, on_message));
    return weft_runtime_commit();
}

void weft_ucx_hosts_close(void)
{
    weft_ucx_expect_errors(true); /* The other hosts are closing too. */
    WEFT_FOR_EACH_RANK(entry, &weft_host_links) {
        const connection *open = (void *)entry->record;
        if (open->endpoint) {
            weft_ucx_worker_disconnect(&self.worker, open->endpoint);
        }
    }
    weft_ucx_expect_errors(false);
    weft_ucx_worker_close(&self.worker);
    weft_rank_table_stop(&weft_host_links);
}

int weft_ucx_hosts_own_record(weft_host_record **made)
{
    weft_probe_target target;
    WEFT_TRY(weft_probe_allow(&self.worker, &target));
    uint32_t target_bytes = sizeof target;
    while (target_bytes > 0 && ((const char *)&target)[target_bytes - 1] == 0) {
        target_bytes--;
    }
    const size_t bytes = sizeof(host_address) + target_bytes + self.worker.address_bytes;
    host_address *address = malloc(bytes);
    if (!address) {
        return weft_fail_memory(bytes);
    }
    address->target_bytes = target_bytes;
    memcpy(mempcpy(address->bytes, &target, target_bytes), self.worker.address,
           self.worker.address_bytes);
    const int error = weft_host_record_new(true, address, bytes, made);
    free(address);
    return error;
}

/* Returns the worker's address. */
static const void *unpack_address(const weft_host_record *record, weft_probe_target *target)
{
    const char *packed = weft_host_record_address(record);
    host_address head;
    memcpy(&head, packed, sizeof head);
    *target = (weft_probe_target){0};
    memcpy(target, packed + sizeof head, head.target_bytes);
    return packed + sizeof head + head.target_bytes;
}

void weft_ucx_hosts_take_records(void (*take)(void *context, const void *records, size_t bytes),
                                 void *context)
{
    self.take_records = take;
    self.context = context;
}

/* Over TCP a link has up to two sockets, which are not to come out of the program's share. */
static void make_room_for_sockets(void)
{
    enum {
        FEW_LINKS = 32
    };
    struct rlimit files;
    if (!self.worker.on_rdma && weft_host_links.count > FEW_LINKS &&
        getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < files.rlim_max) {
        files.rlim_cur = weft_min(files.rlim_cur + 2, files.rlim_max);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void dial(connection *to, const void *address)
{
    make_room_for_sockets();
    to->last_try = weft_now();
    to->first_try = to->tries++ == 0 ? to->last_try : to->first_try;
    const ucs_status_t status = weft_ucx_worker_dial(
        &self.worker, address, (ucp_err_handler_t){on_broken, to}, &to->endpoint);
    if (status != UCS_OK) {
        to->endpoint = NULL;
        to->status = status;
    }
}

static void on_sent(void *request, ucs_status_t status, void *context)
{
    message *sent = context;
    sent->to->unsent--;
    if (status != UCS_OK && sent->to->endpoint) {
        sent->to->status = status;
    }
    free(sent);
    if (request) {
        weft_ucx.ucp_request_free(request);
    }
}

static bool is_open(const connection *link)
{
    return link->link.state <= WEFT_LINK_ANSWERED && link->status == UCS_OK;
}

static void send_message(weft_host_link *link, const void *records, size_t bytes, bool copies)
{
    connection *to = (connection *)link;
    if (!to->endpoint && is_open(to)) {
        dial(to, unpack_address(weft_host_directory_find(link->rank), &(weft_probe_target){0}));
    }
    if (!is_open(to)) {
        return;
    }
    message *copy = weft_insist_on_memory(sizeof *copy + (copies ? bytes : 0));
    *copy = (message){to, {link->ours, weft_here.rank}};
    weft_move(copy->records, records, copies ? bytes : 0);
    const ucp_request_param_t parameters = {
        .op_attr_mask =
            UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS,
        .flags = UCP_AM_SEND_FLAG_EAGER,
        .cb.send = on_sent,
        .user_data = copy,
    };
    to->unsent++;
    ucs_status_ptr_t sending =
        weft_ucx.ucp_am_send_nbx(to->endpoint, WEFT_MESSAGE_ID, &copy->header, sizeof copy->header,
                                 copies ? copy->records : records, bytes, &parameters);
    if (!UCS_PTR_IS_PTR(sending)) {
        on_sent(NULL, UCS_PTR_STATUS(sending), copy);
    }
}

void weft_ucx_hosts_send(weft_host_link *link, const void *records, size_t bytes)
{
    send_message(link, records, bytes, true);
}

void weft_ucx_hosts_send_directory(weft_host_link *link)
{
    send_message(link, weft_host_directory_next(NULL), weft_host.control->directory_bytes, false);
}

bool weft_ucx_hosts_has_greeted(const weft_host_link *link)
{
    return ((const connection *)link)->endpoint;
}

static void take_break(connection *broken)
{
    ucp_ep_h endpoint = broken->endpoint;
    broken->endpoint = NULL;
    if (endpoint) {
        weft_ucx_worker_disconnect(&self.worker, endpoint);
    }
    if (broken->link.state == WEFT_LINK_ANSWERED) {
        broken->link.state = WEFT_LINK_BROKEN;
    } else if (broken->needed || weft_now() - broken->last_try < LONGEST_REFUSAL) {
        broken->link.state = WEFT_LINK_REFUSED;
    } else {
        broken->status = UCS_OK; /* The next greeting tries again. */
    }
}

/* Over RDMA, nothing is ever refused. */
static bool is_silent(const connection *link, int64_t polled)
{
    return !self.worker.on_rdma && link->link.state == WEFT_LINK_UNANSWERED && link->endpoint &&
           link->last_try - link->first_try > LONGEST_SILENCE &&
           polled - link->last_try > LONGEST_REFUSAL;
}

/* What a host said before it ended is heard before its break is taken. */
void weft_ucx_hosts_poll(void)
{
    bool may_be_refused = false;
    WEFT_FOR_EACH_RANK(entry, &weft_host_links) {
        const connection *each = (void *)entry->record;
        may_be_refused |= !each->needed && each->unsent > 0;
    }
    const int64_t polled = weft_now();
    weft_ucx_expect_errors(may_be_refused);
    while (weft_ucx.ucp_worker_progress(self.worker.worker) > 0) {
    }
    weft_ucx_expect_errors(false);
    WEFT_FOR_EACH_RANK(entry, &weft_host_links) {
        connection *each = (void *)entry->record;
        if (each->status != UCS_OK && each->link.state <= WEFT_LINK_ANSWERED) {
            take_break(each);
        } else if (is_silent(each, polled)) {
            each->link.state = WEFT_LINK_SILENT;
        }
    }
}

void weft_ucx_hosts_report(const weft_host_link *link)
{
    weft_ucx_report(link->rank, ((const connection *)link)->status ?: UCS_ERR_TIMED_OUT);
}

static void probe_links(void)
{
    WEFT_FOR_EACH_HOST(record) {
        const connection *each = weft_rank_table_find(&weft_host_links, record->host.first_rank);
        if (each && each->link.probed && each->link.state == WEFT_LINK_ANSWERED && each->endpoint) {
            weft_probe_target target;
            unpack_address(record, &target);
            weft_probe(&self.worker, each->endpoint, &target);
        }
    }
}

/* Until a peer has accepted a connection over TCP, the event file may be always ready. So while
 * something has not left, naps take its place, and grow with the wait. */
void weft_ucx_hosts_sleep(weft_wait_set *set)
{
    if (self.worker.on_rdma && weft_now() >= self.probe_due) {
        self.probe_due = weft_now() + WEFT_PROBE_INTERVAL;
        probe_links();
    }
    weft_wait_set_limit(set, self.worker.on_rdma ? self.probe_due - weft_now() : WEFT_NO_LIMIT);
    int64_t latest_try = 0;
    WEFT_FOR_EACH_RANK(entry, &weft_host_links) {
        const connection *each = (void *)entry->record;
        if (each->link.state <= WEFT_LINK_ANSWERED && each->status != UCS_OK) {
            return; /* The next poll takes its break. */
        }
        latest_try = each->unsent > 0 && each->last_try > latest_try ? each->last_try : latest_try;
    }
    if (latest_try && !self.worker.on_rdma) {
        const size_t nap = (weft_now() - latest_try) / 4;
        weft_wait_set_limit(set, (int64_t)weft_min(nap, WEFT_SECOND / 10));
    } else {
        weft_ucx_worker_arm(&self.worker, set);
    }
    weft_wait_set_sleep(set);
}

int weft_ucx_hosts_need(int rank, weft_host_link **link)
{
    *link = weft_ucx_hosts_link(rank);
    connection *to = (connection *)*link;
    if (to->needed) {
        return MPI_SUCCESS;
    }
    to->needed = true;
    if (!weft_host_directory_find(rank)) {
        void *address;
        WEFT_TRY(weft_runtime_lookup(rank, self.worker.key, &address, &(size_t){0}));
        dial(to, address);
        free(address);
    }
    weft_ucx_hosts_send(*link, NULL, 0);
    return MPI_SUCCESS;
}

bool weft_ucx_hosts_are_settled(void)
{
    WEFT_FOR_EACH_RANK(entry, &weft_host_links) {
        const connection *each = (void *)entry->record;
        const bool is_up = each->link.state == WEFT_LINK_ANSWERED && each->unsent == 0;
        if (each->needed && !is_up && each->link.state != WEFT_LINK_BROKEN) {
            return false;
        }
    }
    return true;
}

/* A host that has answered may have finished joining, and may even have ended. */
int weft_ucx_hosts_check(weft_wait_set *set)
{
    WEFT_TRY(weft_health_has_failed_here() ? weft_health_own_failure() : MPI_SUCCESS);
    WEFT_FOR_EACH_RANK(entry, &weft_host_links) {
        const connection *each = (void *)entry->record;
        if (each->needed && each->link.state == WEFT_LINK_REFUSED) {
            return weft_ucx_worker_unreachable(entry->rank, each->status);
        }
        if (each->needed && each->unsent > 0 && each->link.state == WEFT_LINK_UNANSWERED) {
            if (weft_now() - each->last_try > LONGEST_CONNECT) {
                return weft_ucx_worker_unreachable(entry->rank, UCS_ERR_TIMED_OUT);
            }
            weft_wait_set_limit(set, WEFT_SECOND);
        }
    }
    return MPI_SUCCESS;
}
