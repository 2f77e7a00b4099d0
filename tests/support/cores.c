/* With TEST_CORES=N, a rank is told that its host has N processors and that it may use them all. So
 * a small machine can run what a large one would, and the other way round. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    const char *claimed = getenv("TEST_CORES");
    memset(cpuset, 0, cpusetsize);
    if (!claimed) {
        return syscall(SYS_sched_getaffinity, pid, cpusetsize, cpuset) < 0 ? -1 : 0;
    }
    const size_t cores = strtoul(claimed, NULL, 10);
    if (cpusetsize < CPU_ALLOC_SIZE(cores)) {
        errno = EINVAL; /* as from Linux */
        return -1;
    }
    for (size_t core = 0; core < cores; core++) {
        CPU_SET_S(core, cpusetsize, cpuset);
    }
    return 0;
}
