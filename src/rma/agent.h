/* The agent, which does other ranks' accesses to this rank's part of a window, and keeps its lock.
 *
 * It has a server for each origin that has greeted it, so that a slow origin holds up no other. */
#pragma once

#include "rma/window.h"

int weft_agent_start(weft_window *window);

/* Waits until every origin has said farewell. Does nothing to a window that has no agent. */
int weft_agent_stop(weft_window *window);
