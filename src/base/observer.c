#include "base/observer.h"

#include <stdatomic.h>

#define UNSANITIZED __attribute__((no_sanitize("thread"), noinline))

size_t weft_observed;
size_t weft_tool_callbacks;

/* Orders nothing: the observer has a lock of its own. */
static weft_observer *_Atomic present;
static atomic_bool always;

void weft_observe(weft_observer *observer)
{
    atomic_store_explicit(&present, observer, memory_order_relaxed);
    weft_poke(&weft_observed, observer || always);
}

void weft_observe_always(void)
{
    always = true;
    weft_poke(&weft_observed, true);
}

void weft_report(weft_event_kind kind, const void *facts)
{
    weft_observer *observer = atomic_load_explicit(&present, memory_order_relaxed);
    if (observer) {
        observer(kind, facts);
    }
}

UNSANITIZED size_t weft_peek(const size_t *word)
{
    return *(const volatile size_t *)word;
}

UNSANITIZED void weft_poke(size_t *word, size_t value)
{
    *(volatile size_t *)word = value;
}
