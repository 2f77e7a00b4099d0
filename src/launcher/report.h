/* Carries events from the ranks' monitors to mpirun, as marked lines on the ranks' stderr. The
 * other launcher brings that from every host, so the reports need no port in a firewall and no
 * shared file, and one arrives only after all that its rank wrote there before. */
#pragma once

#include "launcher/event.h"

/* In a monitor. The event may arrive twice. */
void report_send(event_kind kind, int rank, int value);

/* In mpirun: takes the reports out of the other launcher's output, and posts their events. Returns
 * the length of the text that is left. */
size_t report_extract(char *text, size_t length);
