#include "base/trace.h"

#include "base/lock.h"
#include "base/observer.h"

#include <stdarg.h>

static int own_rank;

void weft_trace_start(int rank)
{
    own_rank = rank;
    if (weft_tracing(WEFT_TRACE_MESSAGES) || weft_tracing(WEFT_TRACE_COLLECTIVES)) {
        weft_observe_always();
    }
}

void weft_trace(weft_trace_topic topic, const char *format, ...)
{
    if (!weft_tracing(topic)) {
        return;
    }
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fprintf(stderr, "weft: rank %d: %s: %s\n", own_rank, weft_call, text);
}
