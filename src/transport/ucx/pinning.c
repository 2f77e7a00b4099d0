#include "transport/ucx/pinning.h"

#include "base/error.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define DEVICES "/sys/class/infiniband/*"

enum {
    /* UCX keeps buffers pinned after their use, so under a lower limit they would soon leave it
     * no room for its own. */
    AMPLE = 1 << 30,
};

bool weft_has_rdma(void)
{
    glob_t devices;
    const bool found = glob(DEVICES, 0, NULL, &devices) == 0;
    globfree(&devices);
    return found;
}

bool weft_names_rdma_device(const char *text)
{
    glob_t devices;
    bool found = false;
    const size_t count = glob(DEVICES, 0, NULL, &devices) == 0 ? devices.gl_pathc : 0;
    for (size_t i = 0; i < count; i++) {
        char name[128];
        snprintf(name, sizeof name, "%s:", strrchr(devices.gl_pathv[i], '/'));
        found |= strstr(text, name) != NULL;
    }
    globfree(&devices);
    return found;
}

static struct rlimit limit(void)
{
    struct rlimit bytes = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &bytes);
    return bytes;
}

void weft_pinning_raise_limit(void)
{
    const rlim_t most = limit().rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){most, most});
}

bool weft_pinning_is_limited(void)
{
    return limit().rlim_cur != RLIM_INFINITY && weft_has_rdma();
}

bool weft_pinning_has_room(void)
{
    if (limit().rlim_cur >= AMPLE) {
        return true;
    }
    /* CAP_IPC_LOCK lifts the limit, as in many containers. This trial takes no memory. */
    void *space = mmap(NULL, AMPLE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (space == MAP_FAILED) {
        return false;
    }
    const bool locked = mlock2(space, AMPLE, MLOCK_ONFAULT) == 0;
    munmap(space, AMPLE);
    return locked;
}

int weft_pinning_failure(void)
{
    return weft_fail(MPI_ERR_NO_MEM,
                     "UCX cannot pin the memory that RDMA needs, since `ulimit -l` is %llu KiB. "
                     "Make it unlimited where the ranks start (LimitMEMLOCK=infinity for slurmd, "
                     "--ulimit memlock=-1 for Docker), or set UCX_TLS=tcp to do without RDMA.",
                     (unsigned long long)limit().rlim_cur / 1024);
}
