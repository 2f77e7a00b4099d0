/* The links between the first ranks of hosts, on a UCX worker of their own. They carry the
 * directory (host_tree.h), and then the heartbeat (liveness/heartbeat.h). One thread at a time
 * uses them. */
#pragma once

#include "base/rank_table.h"
#include "base/wait_set.h"
#include "transport/host_directory.h"

/* What every message says. Each member only ever grows. */
typedef struct {
    uint64_t failure;
    uint32_t phase;        /* the sender's */
    uint32_t acknowledged; /* the receiver's phase, as the sender knows it */
} weft_host_news;

typedef struct {
    weft_host_news news;
    int64_t from; /* the first rank of the sender's host */
} weft_host_header;

typedef enum {
    WEFT_LINK_UNANSWERED, /* Nothing has come yet. The other process may only be stopped. */
    WEFT_LINK_ANSWERED,
    WEFT_LINK_BROKEN,  /* after an answer */
    WEFT_LINK_REFUSED, /* Its host was reached, but the other process is not there. */
    WEFT_LINK_SILENT,  /* Its host cannot be reached. */
} weft_link_state;

typedef struct {
    int rank; /* the first of the other host */
    weft_link_state state;
    weft_host_news ours;
    weft_host_news theirs;
    bool probed; /* on RDMA, once it has been answered */
} weft_host_link;

/* Each record begins with a weft_host_link. Another host may add one whenever this one polls. */
extern weft_rank_table weft_host_links;

#define WEFT_HOSTS_KEY "weft.heartbeat"

/* Opening publishes the worker's address under WEFT_HOSTS_KEY. */
int weft_ucx_hosts_open(void);
void weft_ucx_hosts_close(void);

/* This host's record for the directory, which the caller frees. */
int weft_ucx_hosts_own_record(weft_host_record **made);

/* Sets the function that is given the records that come. */
void weft_ucx_hosts_take_records(void (*take)(void *context, const void *records, size_t bytes),
                                 void *context);

/* Sends the link's `ours`, with a copy of some records. A failure to send breaks the link. */
void weft_ucx_hosts_send(weft_host_link *link, const void *records, size_t bytes);

/* While the job joins */

/* As weft_ucx_hosts_send, for all of this host's directory, which it need not copy. */
void weft_ucx_hosts_send_directory(weft_host_link *link);

/* Connects to a host without which this one cannot start, and which needs this one too. */
int weft_ucx_hosts_need(int rank, weft_host_link **link);

/* Fails if a needed link has broken before an answer, or has taken too long. Otherwise it limits a
 * sleep on `set` to the time for the next check. */
int weft_ucx_hosts_check(weft_wait_set *set);

/* Whether each needed link has been answered, and all that was sent on it has left. */
bool weft_ucx_hosts_are_settled(void);

/* At any time */

/* The link to a host, which is connected when it is first sent on. */
weft_host_link *weft_ucx_hosts_link(int rank);

/* Whether anything has been sent on a link since it was connected. */
bool weft_ucx_hosts_has_greeted(const weft_host_link *link);

/* Takes all that has come. */
void weft_ucx_hosts_poll(void);

/* Reports the loss of a link as a failure, which may be this process's own. */
void weft_ucx_hosts_report(const weft_host_link *link);

/* Makes the probes that are due, and then sleeps on `set` and the worker. */
void weft_ucx_hosts_sleep(weft_wait_set *set);
