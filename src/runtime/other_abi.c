#include "runtime/other_abi.h"

#include "base/error.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

/* The linker puts this at the base of the file. dladdr would read every symbol to find that. */
extern const char own_base[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/* Asking dlopen by name would search the file system in every job that has only one. */
static int find_other(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    const char **path = found;
    const char *file = basename(object->dlpi_name);
    const bool is_mpi = strcmp(file, "libmpi.so.12") == 0 || strcmp(file, "libmpi_abi.so.1") == 0;
    if (is_mpi && object->dlpi_addr != (uintptr_t)own_base) {
        *path = object->dlpi_name;
    }
    return *path != NULL;
}

int weft_refuse_other_abi(void)
{
    const char *path = NULL;
    dl_iterate_phdr(find_other, &path);
    void *other = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    int initialized = false;
    if (other) {
        int (*ask)(int *) = dlsym(other, "PMPI_Initialized");
        if (ask) {
            ask(&initialized);
        }
        dlclose(other);
    }
    return initialized ? weft_fail(MPI_ERR_OTHER,
                                   "one part of this program has started MPI through %s, but this "
                                   "part was built for the other ABI. Build every part with Weft's "
                                   "mpicc. For mpi4py, that is: pip install --force-reinstall "
                                   "--no-binary mpi4py mpi4py",
                                   basename(path))
                       : MPI_SUCCESS;
}
