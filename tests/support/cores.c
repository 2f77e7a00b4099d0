/* With TEST_CORES=N, a rank is told that its host has N processors and that it may use them all. So
 * a small machine can run what a large one would, and the other way round.
 *
 * With TEST_STRIDE=S as well, it is told that it is bound to one of them, S past that of the rank
 * before. So 1 binds ranks in order, and the size of a socket deals them to the sockets in turn. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t processor_of_rank(size_t cores, size_t stride)
{
    const char *rank = getenv("PMIX_RANK");
    const size_t distance = rank ? strtoul(rank, NULL, 10) * stride : 0;
    return (distance + distance / cores) % cores;
}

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
    const char *stride = getenv("TEST_STRIDE");
    if (stride) {
        CPU_SET_S(processor_of_rank(cores, strtoul(stride, NULL, 10)), cpusetsize, cpuset);
        return 0;
    }
    for (size_t core = 0; core < cores; core++) {
        CPU_SET_S(core, cpusetsize, cpuset);
    }
    return 0;
}
