/* Balanced factors, by a search through the divisors that gives up on a branch as soon as it cannot
 * beat the best so far. */
#include "comm/topologies.h"

#include <limits.h>
#include <string.h>

enum {
    MOST_DIVISORS = 1600, /* of any int */
    MOST_FACTORS = 31,    /* more than any int has above 1 */
};

typedef struct {
    int divisors[MOST_DIVISORS]; /* ascending */
    int divisor_count;
    int count;
    int trial[MOST_FACTORS];
    int best[MOST_FACTORS];
    int best_spread;
} search;

static void list_divisors(search *state, int product)
{
    int small = 0;
    for (int divisor = 1; divisor <= product / divisor; divisor++) {
        if (product % divisor == 0) {
            state->divisors[small++] = divisor;
        }
    }
    state->divisor_count = small;
    for (int i = small - 1; i >= 0; i--) {
        if (product / state->divisors[i] != state->divisors[i]) {
            state->divisors[state->divisor_count++] = product / state->divisors[i];
        }
    }
}

/* Exact up to INT_MAX, and otherwise just larger than that. */
static int64_t power(int64_t base, int exponent)
{
    int64_t result = 1;
    for (int i = 0; i < exponent && result <= INT_MAX; i++) {
        result *= base;
    }
    return result;
}

/* Of two with one spread, the better has the larger smallest factor, then second smallest, ... */
static bool trial_wins(const search *state)
{
    int place = state->count - 1;
    const int spread = state->trial[0] - state->trial[place];
    if (spread != state->best_spread) {
        return spread < state->best_spread;
    }
    while (place > 0 && state->trial[place] == state->best[place]) {
        place--;
    }
    return state->trial[place] > state->best[place];
}

/* Tries the ways to make `rest` from the factors at `place` and after, none above `limit`. */
static void explore(search *state, int place, int rest, int limit)
{
    const int after = state->count - place - 1;
    for (int i = 0; i < state->divisor_count && state->divisors[i] <= limit; i++) {
        const int factor = state->divisors[i];
        if (rest % factor != 0 || power(factor, after) < rest / factor) {
            continue;
        }
        state->trial[place] = factor;
        const int least_to_win = state->trial[0] - state->best_spread;
        if (least_to_win > 1 && power(least_to_win, after) > rest / factor) {
            return;
        }
        if (after > 0) {
            explore(state, place + 1, rest / factor, (int)weft_min(factor, rest / factor));
        } else if (trial_wins(state)) {
            state->best_spread = state->trial[0] - factor;
            memcpy(state->best, state->trial, sizeof state->best);
        }
    }
}

void weft_balanced_factors(int product, int count, int *factors)
{
    search state = {.count = (int)weft_min(count, MOST_FACTORS), .best_spread = INT_MAX};
    list_divisors(&state, product);
    explore(&state, 0, product, product);
    for (int i = 0; i < count; i++) {
        factors[i] = i < state.count ? state.best[i] : 1;
    }
}
