/* WEFT_SHUFFLE: the transports take every liberty that transport.h leaves them, as a seed says.
 *
 * A rank's nth choice of each kind depends only on the seed, the rank and n. Short messages take
 * the long path meanwhile, so the short paths need not ask. Call these with the lock. */
#pragma once

#include "base/settings.h"

typedef enum {
    WEFT_SHUFFLE_STALL,    /* to stand still at a delicate point */
    WEFT_SHUFFLE_REFUSE,   /* to have no room for a packet */
    WEFT_SHUFFLE_CUT,      /* to send only some of the data */
    WEFT_SHUFFLE_POSTPONE, /* to leave a packet that has come, and take others first */
    WEFT_SHUFFLE_GET,      /* to get long data instead of asking for it */
    WEFT_SHUFFLE_CONTEXT,  /* to choose a context id that the other members do not */
    WEFT_SHUFFLE_CHOICES,
} weft_shuffle_choice;

static inline bool weft_shuffling(void)
{
    return weft_unlikely(weft_settings.shuffle);
}

void weft_shuffle_start(void);

/* The next number below `bound` for a kind of choice. */
WEFT_COLD size_t weft_shuffle_draw(weft_shuffle_choice choice, size_t bound);

/* False unless shuffling, and then true about once in `times`. */
static inline bool weft_shuffle_once_in(weft_shuffle_choice choice, size_t times)
{
    return weft_shuffling() && weft_shuffle_draw(choice, times) == 0;
}

WEFT_COLD void weft_shuffle_nap(void);

/* Lets the other ranks get ahead, about once in `times`. */
static inline void weft_shuffle_stall(size_t times)
{
    if (weft_shuffle_once_in(WEFT_SHUFFLE_STALL, times)) {
        weft_shuffle_nap();
    }
}
