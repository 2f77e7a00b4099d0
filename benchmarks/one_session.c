/* A library to preload, which keeps a launcher's daemons and ranks in the session that it began in.
 *
 * Linux may share the cores out among sessions first, and a process then yields only within its
 * own. Launchers differ in whether they start one for each host or for each rank. Without this,
 * ranks on many hosts of one machine would be timed by their time slices, and each library's
 * differently. */
#include <unistd.h>

pid_t setsid(void)
{
    return setpgid(0, 0) == 0 ? getpid() : -1;
}
