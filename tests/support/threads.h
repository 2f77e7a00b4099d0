/* What the kernel says about this process's threads. */
#pragma once

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline size_t count_threads(void)
{
    glob_t threads;
    const size_t count = glob("/proc/self/task/*", 0, NULL, &threads) == 0 ? threads.gl_pathc : 0;
    globfree(&threads);
    return count;
}

/* How often the threads with this name have gone to sleep, or have been put off their cores. */
static inline long count_switches(const char *name)
{
    glob_t threads;
    long switches = 0;
    glob("/proc/self/task/*/status", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char text[8192] = "";
        FILE *status = fopen(threads.gl_pathv[i], "r");
        if (status && fread(text, 1, sizeof text - 1, status) > 0 && strstr(text, name)) {
            for (char *at = text; (at = strstr(at, "ctxt_switches:"));) {
                switches += strtol(strchr(at, ':') + 1, &at, 10);
            }
        }
        if (status) {
            fclose(status);
        }
    }
    globfree(&threads);
    return switches;
}
