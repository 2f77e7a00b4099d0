#include "transport/ucx/hooks.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <ucm/api/ucm.h>
#include <unistd.h>

/* libucm starts only once, and libucs gives it the user's settings afterwards. This fails for a
 * build that binds all its symbols as it is loaded, since some are in libucs. */
static bool start_ucm_first(void)
{
    void *library = dlopen("libucm.so.0", RTLD_LAZY);
    ucm_global_config_t *options = library ? dlsym(library, "ucm_global_opts") : NULL;
    void (*start)(void) = options ? dlsym(library, "ucm_library_init") : NULL;
    if (start) {
        options->enable_events = false;
        start();
    }
    return start != NULL;
}

static void call(void *library, const char *name)
{
    void (*function)(void) = library ? dlsym(library, name) : NULL;
    if (function) {
        function();
    }
}

/* Unlike setenv, this frees and moves nothing that another thread's getenv may be reading. The copy
 * is kept for the same reason. */
static void *open_with_setting(const char *name)
{
    static char **copy __attribute__((used));
    char **const own = environ;
    size_t count = 0;
    while (own && own[count]) {
        count++;
    }
    copy = calloc(count + 2, sizeof *copy);
    if (!copy) {
        return dlopen(name, RTLD_NOW);
    }
    for (size_t i = 0; i < count; i++) {
        copy[i] = own[i];
    }
    copy[count] = (char *)"UCX_MEM_EVENTS=no";
    __atomic_store_n(&environ, copy, __ATOMIC_RELEASE); /* after the copy is filled */
    void *library = dlopen(name, RTLD_NOW);
    environ = own;
    /* It reads the user's settings anew. */
    call(library, "ucs_cleanup_ucm_opts");
    call(library, "ucs_init_ucm_opts");
    return library;
}

void *weft_ucs_open_without_hooks(const char *name, bool starting)
{
    return start_ucm_first() || !starting ? dlopen(name, RTLD_NOW) : open_with_setting(name);
}
