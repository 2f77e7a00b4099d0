/* The other hosts send their records to this one, which is the root of their tree. Afterwards they
 * only acknowledge what they are told. */
#include "runtime/runtime.h"
#include "scale/stand_ins.h"
#include "transport/ucx/hosts.h"

static ucp_am_recv_callback_t deliver;
static int next_to_list;     /* the first rank whose host has not sent its record */
static weft_rank_table owed; /* of answer */

typedef struct {
    bool is_due;
    weft_host_header header;
} answer;

void links_open(ucp_am_recv_callback_t on_message)
{
    deliver = on_message;
    next_to_list = weft_here.local_size;
    weft_rank_table_start(&owed, sizeof(answer));
}

void link_take(int rank, const void *header)
{
    const weft_host_header *heard = header;
    *(answer *)weft_rank_table_get(&owed, rank) =
        (answer){true, {{.acknowledged = heard->news.phase}, rank}};
}

static void send_next_record(void)
{
    weft_host_record *record;
    weft_insist(weft_ucx_hosts_own_record(&record));
    record->host.first_rank = next_to_list;
    for (int place = 0; place < record->listed; place++) {
        record->members[place] = next_to_list++;
    }
    const weft_host_header header = {.from = weft_here.local_size};
    deliver(NULL, &header, sizeof header, record, record->bytes, NULL);
    free(record);
}

/* The root greets a host only once it is ready for records. */
unsigned links_answer(void)
{
    if (owed.count > 0 && next_to_list < weft_here.size) {
        send_next_record();
        return 1;
    }
    unsigned answers = 0;
    WEFT_FOR_EACH_RANK(entry, &owed) {
        answer *one = (answer *)entry->record;
        if (one->is_due) {
            one->is_due = false;
            deliver(NULL, &one->header, sizeof one->header, NULL, 0, NULL);
            answers++;
        }
    }
    return answers;
}
