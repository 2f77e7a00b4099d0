/* Operations and error handlers of MPICH's C++ bindings, which have more than a function. Weft
 * keeps such a *closure* where it would keep the function, marked by a bit that no address has. */
#pragma once

#include "mpich/entry.h"

typedef struct {
    weft_callback *function;
    /* Up to MPICH 4, and in Intel MPI: what is called, and is given the function. */
    weft_callback *proxy;
    /* Since then: the function's last argument, and what frees that. */
    void *state;
    void (*destroy)(void *state);
    /* A nonblocking or persistent collective may call it after its operation has been freed. */
    bool kept;
} mpich_closure;

/* NULL if this is a plain function. */
mpich_closure *mpich_closure_of(weft_callback *function);

void mpich_closure_release(weft_callback *function);

void mpich_closure_keep(MPI_Op op);

/* Says that a collective that outlasts its call is about to use this operation. */
static inline void mpich_op_keep(int op)
{
    if (weft_unlikely(op < 0)) {
        mpich_closure_keep(mpich_op_in(op));
    }
}
