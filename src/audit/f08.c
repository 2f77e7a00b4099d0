#include "audit/f08.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

void explain_if_f08(const struct link_map *map)
{
    /* The first pattern is that of the procedures, and of the module's own symbols under Intel's
     * compilers. The second is that of its own symbols under gfortran. */
    if (object_needs(map, "libmpi*fort*.so.*") &&
        (object_imports(map, "mpi*_f08*") || object_imports(map, "__mpi_f08_*"))) {
        dprintf(STDERR_FILENO,
                "weft: %s was built with MPICH's module mpi_f08, which is outside MPICH's ABI, so "
                "Weft lacks its symbols. Rebuild it with Weft's mpifort, or start it with MPICH's "
                "own mpiexec.\n",
                *map->l_name ? map->l_name : program_invocation_short_name);
    }
}
