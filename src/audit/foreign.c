#include "audit/foreign.h"

#include "audit/process.h"
#include "base/base.h"

#include <sys/mman.h>

static const char *maker;
static text_buffer library;
static uintptr_t page_size;

/* The program may change its variables, after which this could not be found. */
__attribute__((constructor)) static void note_page_size(void)
{
    page_size = process_auxiliary(AT_PAGESZ);
}

static void refuse(void)
{
    const char *remedy =
        "), and Weft can stand in only for shared libraries of MPICH's ABI or the standard one. "
        "Rebuild it with Weft's mpicc, install a build of it for MPICH, or start it with that "
        "library's own mpirun.";
    process_say(
        (const char *[]){process_name(), " uses ", maker, " (", library.text, remedy, NULL});
    system_call(SYS_exit_group, 1, 0, 0);
}

/* Whoever looks the symbol up from now on finds `refuse`. The loader's own hook for that is not
 * called for every kind of reference. */
static void divert(const struct link_map *map, elf_symbol *symbol)
{
    const elf_segment *segment = object_segment(map, PT_LOAD, symbol);
    const uintptr_t page = (uintptr_t)&symbol->st_value & -page_size;
    if (!segment || system_call(SYS_mprotect, page, 1, PROT_READ | PROT_WRITE) != 0) {
        refuse();
        return;
    }
    symbol->st_value = (uintptr_t)refuse - map->l_addr;
    const unsigned flags = segment->p_flags;
    system_call(SYS_mprotect, page, 1,
                PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0));
}

/* These define all of MPI, but only to pass each call to a library that they load. */
static bool is_adapter(const char *path)
{
    return after_last(path, "mpitrampoline") || after_last(path, "wi4mpi");
}

void refuse_if_foreign(const struct link_map *map)
{
    /* Profilers and serial stubs define MPI_Init too, but not PMPI_Init. Only Weft has that MPIX_
     * call. */
    if (!object_symbol(map, "PMPI_Init") || object_symbol(map, "MPIX_Type_dump") ||
        is_adapter(map->l_name)) {
        return;
    }
    /* A program exports only what its libraries use. So one with a static Weft and a shared
     * profiler has PMPI_Init without that call, and only another maker's symbol tells. */
    const bool is_open_mpi = object_symbol(map, "ompi_mpi_comm_world");
    if (!*map->l_name && !is_open_mpi && !object_symbol(map, "MPIR_Dup_fn")) {
        return;
    }
    maker = is_open_mpi ? "Open MPI" : "another MPI library";
    library.length = 0;
    append(&library, *map->l_name ? map->l_name : "linked statically");
    if (!*map->l_name) { /* The program's calls are bound already. */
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
