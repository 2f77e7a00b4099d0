/* Preloaded, this answers as Linux does on a machine with room for 4,096 processors: it refuses a
 * set that is too small for them all, such as a plain cpu_set_t. */
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    if (cpusetsize < CPU_ALLOC_SIZE(4096)) {
        errno = EINVAL;
        return -1;
    }
    memset(cpuset, 0, cpusetsize);
    return syscall(SYS_sched_getaffinity, pid, cpusetsize, cpuset) < 0 ? -1 : 0;
}
