#include "audit/f08.h"

#include "audit/process.h"

void explain_if_f08(const struct link_map *map)
{
    /* The procedures begin with mpi, and so do the module's own symbols under Intel's compilers.
     * Under gfortran those begin with __mpi. */
    if (object_needs(map, "libmpi", "fort") &&
        (object_imports(map, "mpi", "_f08") || object_imports(map, "__mpi_f08", "_f08"))) {
        process_say((const char *[]){
            *map->l_name ? map->l_name : process_name(),
            " was built with MPICH's module mpi_f08, which is outside MPICH's ABI, so "
            "Weft lacks its symbols. Rebuild it with Weft's mpifort, or start it with MPICH's "
            "own mpiexec.",
            NULL});
    }
}
