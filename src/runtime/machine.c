/* Which machine this process is on. */
#include "runtime/runtime.h"

#include "base/hash.h"
#include "base/kernel_file.h"

#include <pthread.h>
#include <sys/stat.h>
#include <sys/utsname.h>

static struct utsname host;
static uint64_t machine;

static void learn_host(void)
{
    uname(&host);
}

const char *weft_host_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, learn_host);
    return host.nodename;
}

/* The kernel names each boot at random, and numbers the network namespaces within it. */
static void learn_machine(void)
{
    const weft_kernel_file boot = weft_kernel_file_read("/proc/sys/kernel/random/boot_id");
    struct stat network = {0};
    stat("/proc/self/ns/net", &network);
    machine = weft_hash_text(boot.text) ^ network.st_ino ^ weft_hash_text(weft_host_name());
}

uint64_t weft_machine(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, learn_machine);
    return machine;
}
