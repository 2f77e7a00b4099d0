/* WEFT_TRACE: a line on stderr for each thing that the library does, by topic. */
#pragma once

#include "base/settings.h"

/* Says who this process is. The settings have been loaded. */
void weft_trace_start(int rank);

static inline bool weft_tracing(weft_trace_topic topic)
{
    return weft_unlikely(weft_settings.trace & (1U << topic | 1U << WEFT_TRACE_ALL));
}

/* Prints a line, if its topic is chosen. A busy path asks weft_tracing first, and a short path
 * leaves even that to a branch on weft_observed, which tracing sets. */
WEFT_COLD void weft_trace(weft_trace_topic topic, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
