/* Error handlers, which any thread may use at any time. Only src/api calls them. */
#pragma once

#include "object/handle.h"

/* The handler of MPICH's C++ bindings, which throw what it returns. The standard ABI leaves this
 * handle unused. */
#define WEFT_ERRORS_THROW_EXCEPTIONS ((MPI_Errhandler)335)

typedef struct weft_errhandler weft_errhandler;

struct weft_errhandler {
    MPI_Errhandler handle;
    weft_kind kind;         /* of the objects that it is for */
    bool returns;           /* It is predefined, and does not end the job. */
    void (*function)(void); /* NULL if it is predefined, and then it counts nothing */
    size_t references;      /* from objects, from calls under way, and from the program */
    size_t given;           /* those from the program */
};

/* Makes a handler and gives the program its handle. */
int weft_errhandler_new(weft_kind kind, void (*function)(void), MPI_Errhandler *handle);

/* NULL if this is not a handle of one. */
weft_errhandler *weft_errhandler_of(MPI_Errhandler handle);

/* The one that WEFT_INITIAL_ERRHANDLER names, whether or not the library has started. */
weft_errhandler *weft_errhandler_initial(void);

/* Retaining or releasing NULL does nothing. */
weft_errhandler *weft_errhandler_retain(weft_errhandler *handler);
void weft_errhandler_release(weft_errhandler *handler);

/* A reference for the program. Taking one back fails if the program has none. */
MPI_Errhandler weft_errhandler_give(weft_errhandler *handler);
bool weft_errhandler_take_back(weft_errhandler *handler);
