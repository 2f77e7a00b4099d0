#include "audit/replace.h"

#include "base/base.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STANDARD_ABI "libmpi_abi.so.1"

/* The first row that matches applies. Debian's names have "mpich" in them, and Cray's a compiler.
 * MVAPICH's version is 0 from its release 3 on. MPICH's libmpicxx works over Weft as it is. */
static const struct {
    const char *pattern;
    const char *own;
} replacements[] = {
    {STANDARD_ABI, STANDARD_ABI},
    {STANDARD_ABI ".*", STANDARD_ABI},
    {"libmpi.so.12*", "libmpi.so.12"},
    {"libmpi.so.0*", "libmpi.so.12"},
    {"libmpi_*.so.12*", "libmpi.so.12"},
    {"libmpich.so.12*", "libmpi.so.12"},
    {"libmpifort.so.12*", "libmpifort.so.12"},
    {"libmpifort.so.0*", "libmpifort.so.12"},
    {"libmpifort_*.so.12*", "libmpifort.so.12"},
    {"libmpichfort.so.12*", "libmpifort.so.12"},
};

/* The folder that has this library and the others, with its last slash. */
static char folder[PATH_MAX];

/* LD_AUDIT may name a link, or a path from a folder that the program will leave. */
__attribute__((constructor)) static void find_folder(void)
{
    Dl_info self;
    if (dladdr(folder, &self) && realpath(self.dli_fname, folder)) {
        strrchr(folder, '/')[1] = '\0';
    }
}

static bool is_weft(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    const size_t size = lseek(file, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED) {
        return false;
    }
    const bool found = memmem(bytes, size, WEFT_MARK, sizeof WEFT_MARK);
    munmap(bytes, size);
    return found;
}

/* Whether the loader would find some Weft under this name by itself. */
static bool finds_weft(const char *name, struct link_map *asker)
{
    if (strchr(name, '/')) {
        return is_weft(name);
    }
    Dl_serinfo sizes;
    Dl_serinfo *search = dlinfo(asker, RTLD_DI_SERINFOSIZE, &sizes) ? NULL : malloc(sizes.dls_size);
    if (!search) {
        return false;
    }
    *search = sizes;
    dlinfo(asker, RTLD_DI_SERINFO, search);
    char path[PATH_MAX];
    bool exists = false;
    for (unsigned index = 0; index < search->dls_cnt && !exists; index++) {
        snprintf(path, sizeof path, "%s/%s", search->dls_serpath[index].dls_name, name);
        exists = access(path, R_OK) == 0;
    }
    free(search);
    return exists && is_weft(path);
}

static const char *replacement_for(const char *name)
{
    for (size_t index = 0; index < weft_length_of(replacements); index++) {
        if (fnmatch(replacements[index].pattern, basename(name), 0) == 0) {
            return replacements[index].own;
        }
    }
    return NULL;
}

const char *replace_library(const char *name, struct link_map *asker)
{
    static char path[PATH_MAX + NAME_MAX]; /* The loader holds its lock while it uses this. */
    if (!strstr(basename(name), "libmpi")) {
        return name;
    }
    /* Only the target of a link such as lib/libmpi.so tells whose library it is. */
    const char *own = replacement_for(name);
    if (!own && strchr(name, '/') && realpath(name, path)) {
        own = replacement_for(path);
    }
    /* A program that was linked with another installation of Weft keeps it. */
    if (!own || (strcmp(own, STANDARD_ABI) == 0 && finds_weft(name, asker))) {
        return name;
    }
    snprintf(path, sizeof path, "%s%s", folder, own);
    return path;
}
