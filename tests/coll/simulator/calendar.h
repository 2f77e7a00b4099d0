/* When something that does one job at a time is busy. Jobs may be booked in any order of time. */
#pragma once

#include <stddef.h>

typedef struct {
    double from;
    double to;
} booking;

typedef struct {
    booking *bookings; /* in order, and apart from each other; for free() */
    int count;
    int capacity;
} calendar;

/* Takes the first `duration` of free time after `from`, in pieces if need be, and returns its end.
 */
double book(calendar *c, double from, double duration);

/* Frees an array of them. */
void free_calendars(calendar *all, size_t count);

static inline double later_time(double a, double b)
{
    return a > b ? a : b;
}
