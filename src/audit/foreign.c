#include "audit/foreign.h"

#include "base/base.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char description[PATH_MAX + 64];

static void refuse(void)
{
    dprintf(STDERR_FILENO,
            "weft: %s uses %s, and Weft can stand in only for MPICH's ABI and the standard one. "
            "Rebuild it with Weft's mpicc, install a build of it for MPICH, or start it with that "
            "library's own mpirun.\n",
            program_invocation_short_name, description);
    _exit(1);
}

/* Whoever looks the symbol up from now on finds `refuse`. The loader's own hook for that is not
 * called for every kind of reference. */
static void divert(const struct link_map *map, elf_symbol *symbol)
{
    const elf_segment *segment = object_segment(map, PT_LOAD, symbol);
    const unsigned flags = segment ? segment->p_flags : PF_R | PF_W | PF_X;
    const int protection =
        PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
    char *page = (char *)((uintptr_t)&symbol->st_value & -(uintptr_t)getpagesize());
    if (mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) {
        refuse();
    }
    symbol->st_value = (uintptr_t)refuse - map->l_addr;
    mprotect(page, 1, protection);
}

/* These define all of MPI, but only to pass each call to a library that they load. */
static bool is_adapter(const char *path)
{
    return strcasestr(path, "mpitrampoline") || strcasestr(path, "wi4mpi");
}

void refuse_if_foreign(const struct link_map *map)
{
    /* Profilers and serial stubs define MPI_Init too, but not this. */
    if (!object_symbol(map, "PMPI_Init") || object_symbol(map, WEFT_MARK) ||
        is_adapter(map->l_name)) {
        return;
    }
    snprintf(description, sizeof description, "%s (%s)",
             object_symbol(map, "ompi_mpi_comm_world") ? "Open MPI" : "another MPI library",
             *map->l_name ? map->l_name : "linked into the program");
    if (!*map->l_name) { /* Its calls are bound already. */
        refuse();
    }
    static const char *const starts[] = {"MPI_Init",  "MPI_Init_thread",  "MPI_Session_init",
                                         "PMPI_Init", "PMPI_Init_thread", "PMPI_Session_init"};
    for (size_t index = 0; index < weft_length_of(starts); index++) {
        elf_symbol *symbol = object_symbol(map, starts[index]);
        if (symbol) {
            divert(map, symbol);
        }
    }
}
