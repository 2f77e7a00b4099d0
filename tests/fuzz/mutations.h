/* Texts that are nearly right. */
#pragma once

#include "support/random.h"

#include <stdio.h>
#include <string.h>

enum {
    MUTATED_ROOM = 1000
};

static inline const char *pick_text(uint64_t *seed, const char *const *texts)
{
    int count = 0;
    while (texts[count]) {
        count++;
    }
    return texts[random_between(seed, 0, count - 1)];
}

/* Fills `text` with one of the `samples`, which end with NULL, after up to three edits. */
static inline void mutate(uint64_t *seed, const char *const *samples, char text[MUTATED_ROOM])
{
    static const char *const awkward[] = {
        "",  " ", "\t", "\r", "\n", ":", ",",  "=",    "@",          "#",
        "-", "/", "0",  "G",  "%n", "*", "-1", "\xff", "2147483648", "99999999999999999999",
        NULL};
    snprintf(text, MUTATED_ROOM, "%s", pick_text(seed, samples));
    for (int64_t edits = random_between(seed, 0, 3); edits > 0; edits--) {
        const int length = (int)strlen(text);
        const int start = (int)random_between(seed, 0, length);
        const int end =
            random_between(seed, 0, 1) ? start : (int)random_between(seed, start, length);
        const char *piece = pick_text(seed, random_between(seed, 0, 5) ? awkward : samples);
        char tail[MUTATED_ROOM];
        snprintf(tail, sizeof tail, "%s", text + end);
        text[start] = '\0';
        for (int times = random_between(seed, 0, 20) ? 1 : 300; times >= 0; times--) {
            strncat(text, times ? piece : tail, MUTATED_ROOM - 1 - strlen(text));
        }
    }
}
