/* Partitioned messages: persistent operations whose data leaves and arrives in parts.
 *
 * When they are made, the two sides greet each other, and the greetings match as messages do. The
 * receiver's gives a context of its own, and the sender's says how it cuts the data. From then on
 * each of the sender's partitions is an ordinary message in that context, tagged with its number.
 */
#pragma once

#include "engine/persistent.h"

typedef struct weft_partitioned weft_partitioned;

/* `kind` is that of a send or of a receive. `data` is all of the equal partitions. */
int weft_partitioned_new(weft_request_kind kind, weft_comm *comm, const weft_buffer *data,
                         int partitions, int rank, int tag, weft_persistent **made);

/* NULL if `persistent` is NULL, or is anything but a partitioned operation of this kind. */
weft_partitioned *weft_partitioned_of(weft_persistent *persistent, weft_request_kind kind);

/* Lets `count` partitions of an active send leave: those in `list`, or if that is NULL, those from
 * `first` on. If one of them is wrong, none leaves. */
int weft_partitions_ready(weft_partitioned *send, const int *list, int first, int64_t count);

/* Whether a partition of an active receive is there. Fails if it is, but the receive has failed. */
int weft_partition_arrived(const weft_partitioned *receive, int partition, int *arrived);
