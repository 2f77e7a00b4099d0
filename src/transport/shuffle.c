#include "transport/shuffle.h"

#include "base/observer.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    LONGEST_NAP = 200 /* microseconds */
};

static unsigned states[WEFT_SHUFFLE_CHOICES];

void weft_shuffle_start(void)
{
    if (!weft_shuffling()) {
        return;
    }
    weft_observe_always();
    unsigned seed = (unsigned)weft_settings.shuffle;
    for (int choice = 0; choice < WEFT_SHUFFLE_CHOICES; choice++) {
        states[choice] = rand_r(&seed) + weft_here.rank * 0x9e3779b9U;
    }
}

size_t weft_shuffle_draw(weft_shuffle_choice choice, size_t bound)
{
    return (uint64_t)rand_r(&states[choice]) * weft_min(bound, UINT32_MAX) / (RAND_MAX + 1U);
}

void weft_shuffle_nap(void)
{
    usleep(weft_shuffle_draw(WEFT_SHUFFLE_STALL, LONGEST_NAP));
}
