/* The PMIx server's only thread reads each caller's handshake with no time limit, and PMIx has no
 * setting for one. So any process of the machine could stop a job from starting. */
#pragma once

/* Keeps a caller from the server until it sends something, and then drops it if its handshake
 * stalls for a second. A rank sends its handshake in one piece, however slowly it runs. The server
 * must have been started. */
void handshake_limit_time(void);
