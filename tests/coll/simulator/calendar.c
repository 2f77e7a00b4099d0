#include "coll/simulator/calendar.h"

#include "coll/simulator/machine.h"

#include <stdlib.h>
#include <string.h>

static int first_that_reaches(const calendar *c, double time)
{
    int low = 0;
    for (int high = c->count; low < high;) {
        const int middle = (low + high) / 2;
        if (c->bookings[middle].to < time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

double book(calendar *c, double from, double duration)
{
    if (world.trial->untimed || duration == 0) {
        return from;
    }
    if (c->count == c->capacity) {
        c->capacity = 2 * c->capacity + 4;
        c->bookings = resize(c->bookings, c->capacity, sizeof *c->bookings);
    }
    /* The new booking swallows each that it meets, and grows by what that has taken from it. */
    booking merged = {from, from + duration};
    double end = merged.to;
    const int first = first_that_reaches(c, from);
    int next = first;
    for (; next < c->count && c->bookings[next].from <= merged.to; next++) {
        const booking met = c->bookings[next];
        merged.to += met.to - later_time(met.from, from);
        merged.from = met.from < merged.from ? met.from : merged.from;
        end = met.from < end ? merged.to : end;
    }
    memmove(&c->bookings[first + 1], &c->bookings[next], (c->count - next) * sizeof merged);
    c->bookings[first] = merged;
    c->count += first + 1 - next;
    return end;
}

void free_calendars(calendar *all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(all[i].bookings);
    }
    free(all);
}
