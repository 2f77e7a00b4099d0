/* What a tool learns about messages. Call these only if weft_observed. */
#pragma once

#include "core/observer.h"
#include "p2p/peer.h"

WEFT_COLD void weft_report_send(const weft_request *send);
WEFT_COLD void weft_report_arrival(weft_process from, const weft_header *header);
WEFT_COLD void weft_report_held(weft_happening happening, const weft_message *message);
