/* What a tool or a trace learns about messages. Call these only if weft_observed. */
#pragma once

#include "base/observer.h"
#include "p2p/protocol.h"

WEFT_COLD void weft_report_send(const weft_request *send);
WEFT_COLD void weft_report_departure(const weft_comm *comm, int rank, const weft_header *header);
WEFT_COLD void weft_report_arrival(weft_process from, const weft_header *header);
WEFT_COLD void weft_report_unexpected(weft_event_kind event, const weft_message *message);

/* For a send whose protocol has been chosen. */
WEFT_COLD void weft_trace_protocol(const weft_request *send);
