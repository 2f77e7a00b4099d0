/* Which machine this process is on. */
#include "runtime/runtime.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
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
    char boot[sizeof "01234567"] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file) {
        boot[fread(boot, 1, sizeof boot - 1, file)] = '\0';
        fclose(file);
    }
    struct stat network = {0};
    stat("/proc/self/ns/net", &network);
    machine = strtoull(boot, NULL, 16) << 32 ^ network.st_ino;
    for (const char *letter = weft_host_name(); *letter; letter++) {
        machine = machine * 31 + *letter;
    }
}

uint64_t weft_machine(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, learn_machine);
    return machine;
}
