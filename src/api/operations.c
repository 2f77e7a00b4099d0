/* Reduction operations. */
#include "api/work.h"
#include "core/handle.h"

#include <stdlib.h>

int weft_api_op_create(weft_op function, int commute, weft_op **op)
{
    *op = malloc(sizeof **op);
    if (!*op) {
        return weft_fail_memory(sizeof **op);
    }
    **op = function;
    (*op)->commutative = commute != 0;
    return MPI_SUCCESS;
}

int weft_api_op_free(weft_op *op, MPI_Op *handle)
{
    if (op->name) {
        return weft_fail(MPI_ERR_OP, "%s is predefined. Free only what the program has made.",
                         op->name);
    }
    weft_handle_free((uintptr_t)*handle);
    free(op);
    *handle = MPI_OP_NULL;
    return MPI_SUCCESS;
}
