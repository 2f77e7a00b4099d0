/* Carries events from the ranks' monitors to mpirun, as marked lines on the ranks' stderr. The
 * other launcher brings that from every host, so the events need no port in a firewall and no
 * shared file, and one arrives only after all that its rank wrote there before. */
#pragma once

#include "launcher/event.h"

/* Comes before each event line, and ends whatever line the program has left unfinished. */
#define EVENT_LINE_BREAK "\036\037weft\n"

enum {
    LONGEST_EVENT_LINE = 64
};

/* In a monitor. The event may arrive twice. */
void event_line_send(event_kind kind, int rank, int value);

/* In mpirun: takes an event or an EVENT_LINE_BREAK off the end of a line, and posts the event.
 * Returns the length of what is left. */
size_t event_line_extract(const char *line, size_t length);
