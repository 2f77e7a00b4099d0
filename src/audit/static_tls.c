#include "audit/static_tls.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define TUNABLE "glibc.rtld.optional_static_tls="

enum {
    USUAL_RESERVE = 512, /* the tunable's default */
    USUAL_NEED = 768,    /* libc, the C++ and OpenMP runtimes and Weft take less together */
};

static char **arguments;

/* glibc gives constructors the arguments of main. */
__attribute__((constructor)) static void note_arguments(int count, char **words)
{
    (void)count;
    arguments = words;
}

/* The last value in the list is the one that glibc takes. */
static size_t reserve_in(const char *tunables)
{
    size_t reserve = USUAL_RESERVE;
    for (const char *rest = tunables; rest && (rest = strstr(rest, TUNABLE));) {
        rest += strlen(TUNABLE);
        reserve = strtoul(rest, NULL, 0);
    }
    return reserve;
}

/* The name that the program was started by, which it can see, unless that is a script's. */
static const char *own_program(char resolved[PATH_MAX])
{
    const char *started = (const char *)getauxval(AT_EXECFN);
    struct stat named;
    struct stat running;
    const bool same = stat(started, &named) == 0 && stat("/proc/self/exe", &running) == 0 &&
                      named.st_dev == running.st_dev && named.st_ino == running.st_ino;
    return same || !realpath("/proc/self/exe", resolved) ? started : resolved;
}

static void start_again(const char *tunables, size_t reserve)
{
    char *more;
    char resolved[PATH_MAX];
    if (asprintf(&more, "%s%s" TUNABLE "%zu", tunables ? tunables : "", tunables ? ":" : "",
                 reserve) > 0) {
        setenv("GLIBC_TUNABLES", more, true);
        execv(own_program(resolved), arguments);
        free(more);
    }
}

void reserve_static_tls(const struct link_map *map)
{
    static size_t need;
    /* The program's own has been counted. A library's must be static if it says so, and may have to
     * be if the program can name one of its variables. */
    const elf_segment *tls = *map->l_name ? object_segment(map, PT_TLS, NULL) : NULL;
    if (!tls || !(object_entry(map, DT_FLAGS) & DF_STATIC_TLS || object_exports_tls(map))) {
        return;
    }
    need += tls->p_memsz + tls->p_align;
    const char *tunables = getenv("GLIBC_TUNABLES");
    /* A program that was started as ld.so's argument has no AT_BASE, and has lost that command. */
    if (need + USUAL_RESERVE > USUAL_NEED + reserve_in(tunables) && getauxval(AT_BASE)) {
        start_again(tunables, need + USUAL_RESERVE);
    }
}
