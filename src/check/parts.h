/* What this folder's files offer each other, and object/checker.h. */
#pragma once

#include "check/check.h"
#include "check/digest.h"
#include "diag/describe.h"
#include "p2p/control.h"

/* The topics of control messages. */
enum {
    WEFT_TOPIC_QUESTION = WEFT_CHECK_TOPICS, /* QUESTION, ANSWER and STUCK are deadlock.c's */
    WEFT_TOPIC_ANSWER,
    WEFT_TOPIC_STUCK,
    WEFT_TOPIC_STOPPING,
    WEFT_TOPIC_DIGEST,
    WEFT_TOPIC_ACCESSES,
    WEFT_TOPIC_CALLERS,
};

static inline weft_phrase weft_plain_name(const weft_comm *comm)
{
    return weft_plain(weft_comm_text(comm).text);
}

/* Memory that lasts as long as the plan, or NULL. */
static inline void *weft_check_room(weft_plan *plan, size_t count, size_t each)
{
    const weft_buffer room = weft_plan_scratch(plan, weft_bytes(NULL, count * each));
    return plan->broken ? NULL : memset(room.base, 0, room.bytes);
}

/* Waits, and then acts unless the plan has failed. */
static inline void weft_check_after_wait(weft_plan *plan, weft_action *action, void *argument,
                                         int number)
{
    weft_plan_wait(plan);
    if (plan->recording) {
        weft_plan_call(plan, action, argument, number);
    } else if (!plan->request->error) {
        action(argument, number);
    }
}

/* job.c */

/* All ranks of the job, or NULL unless the checks run. */
extern weft_comm *weft_check_job;

/* Rank 0 sends every other an empty control message. */
int weft_job_tell_all(weft_comm *job, uint32_t topic);

/* Polls until a control message has come, so it may be called from within a wait. */
int weft_job_await(const weft_comm *job, int rank, uint32_t topic, weft_message **control);

/* messages.c */
void weft_messages_send(weft_request *send, const weft_buffer *data);
void weft_messages_matched(const weft_request *receive, uint32_t transfer);
void weft_messages_linger(void);

/* Adds the messages that have come and have not been received. */
void weft_messages_list_unreceived(weft_digest *digest);

/* watch.c */

/* A buffer that a request reads or fills. */
typedef struct {
    weft_buffer buffer;
    bool filled;
    uint64_t checksum; /* of what is not filled, which watch.c sets */
} weft_watched;

/* Checks what is to be filled against itself and all that is watched. If there is a `request`, goes
 * on to watch the buffers, of which there may be none. */
void weft_watch_begin(const weft_request *request, weft_origin origin, const weft_watched *buffers,
                      size_t count);

/* The call that a watch began in, or NULL. */
const weft_origin *weft_watch_origin(const weft_request *request);
void weft_watches_start(void);
void weft_watches_stop(void);

/* collective_buffers.c */
void weft_watch_collective(weft_plan *plan, const weft_collective *call, weft_origin origin);

/* operations.c */
void weft_operate_guarded(weft_user_call *call, const weft_reduction *reduction,
                          const weft_buffer *in, const weft_buffer *inout, size_t count);

/* deadlock.c */
void weft_deadlock_idle(int64_t nanoseconds);

/* leftovers.c. It is collective over the job. */
int weft_leftovers_report(weft_comm *job);
