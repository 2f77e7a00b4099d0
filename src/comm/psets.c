#include "comm/session.h"

#include "base/error.h"
#include "runtime/runtime.h"

#include <strings.h>

#define WORLD "mpi://WORLD"
#define SELF "mpi://SELF"

const char *weft_pset_name(int number)
{
    static const char *const names[WEFT_PSETS] = {WORLD, SELF};
    return names[number];
}

/* Programs that were written for MPICH spell the names in either case. */
int weft_pset_group(const char *name, weft_group **made)
{
    if (strcasecmp(name, WORLD) == 0) {
        return weft_group_of_range((weft_process){WEFT_OWN_JOB, 0}, weft_here.size, made);
    }
    if (strcasecmp(name, SELF) == 0) {
        return weft_group_of_range(weft_this_process(), 1, made);
    }
    return weft_fail(MPI_ERR_ARG,
                     "there is no process set \"%.100s\". Pass \"" WORLD "\" or \"" SELF "\".",
                     name);
}
