/* Says what an idle thread waits for, where another process can read it.
 *
 * The notice is one line in an anonymous file named "weft-waiting", which is open for as long as
 * the thread stays idle. Look for it under /proc/PID/fd. It is a courtesy, so it never fails. */
#pragma once

#include "p2p/request.h"

void weft_notice_post(const weft_request *awaited);
void weft_notice_withdraw(void);
