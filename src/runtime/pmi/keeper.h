/* When a connection closes without having been finalised, Hydra kills the other ranks of the host,
 * and may then exit with 0. A *keeper* is a small process that prevents that: it shares a rank's
 * connection, and finalises it once the rank has ended. The other ranks then notice the rank's end
 * by themselves, if they need it. */
#pragma once

/* Starts a keeper, unless the connection is closed or this process has tried before. */
void weft_pmi_keeper_start(void);

/* Does so if this process exits with status 0. After a failure, Hydra is right to end the job. */
void weft_pmi_keeper_start_at_exit(void);
