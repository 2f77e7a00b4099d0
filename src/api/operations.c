/* Reduction operations. */
#include "api/checks.h"
#include "api/work.h"

#include <stdlib.h>

int weft_api_op_create(weft_op function, int commute, weft_op **op)
{
    WEFT_TRY(WEFT_ALLOCATE(*op, 1));
    **op = function;
    (*op)->commutative = commute != 0;
    return MPI_SUCCESS;
}

int weft_api_op_free(weft_op *op, MPI_Op *handle)
{
    if (op->name) {
        return weft_cannot_free(op->name, MPI_ERR_OP);
    }
    weft_handle_free((uintptr_t)*handle);
    weft_program_abi.release((weft_callback *)op->function);
    free(op);
    *handle = MPI_OP_NULL;
    return MPI_SUCCESS;
}
