/* Which ranks each has heard from, in a barrier. Where that is not checked, the sets have no words.
 */
#include "coll/simulator/player.h"

#include <stdlib.h>
#include <string.h>

static uint64_t *heard;
static uint64_t *hearing; /* what each will have heard after its wait */
static size_t words;

void start_news(void)
{
    const int ranks = world.trial->ranks;
    words =
        world.trial->collective == BARRIER && !world.trial->without_data ? (ranks + 63) / 64 : 0;
    heard = allocate(ranks * words, sizeof *heard);
    hearing = allocate(ranks * words, sizeof *hearing);
    for (int rank = 0; words > 0 && rank < ranks; rank++) {
        heard[rank * words + rank / 64] = UINT64_C(1) << rank % 64;
    }
}

void stop_news(void)
{
    free(heard);
    free(hearing);
}

const uint64_t *news_of(int rank)
{
    return &heard[rank * words];
}

uint64_t *copy_news_of(int rank)
{
    return words == 0
               ? NULL
               : memcpy(resize(NULL, words, sizeof *heard), news_of(rank), words * sizeof *heard);
}

void pass_news(const uint64_t *news, int to)
{
    for (size_t i = 0; i < words; i++) {
        hearing[to * words + i] |= news[i];
    }
}

void take_news(int rank)
{
    for (size_t i = 0; i < words; i++) {
        heard[rank * words + i] |= hearing[rank * words + i];
    }
}

bool lacks_news(int rank)
{
    int count = 0;
    for (size_t i = 0; i < words; i++) {
        count += __builtin_popcountll(heard[rank * words + i]);
    }
    return words > 0 && count < world.trial->ranks;
}
