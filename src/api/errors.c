/* Error handlers, classes and strings. */
#include "api/checks.h"
#include "api/work.h"
#include "runtime/runtime.h"

#include <stdio.h>

static _Thread_local MPI_Errhandler blamed;

static MPI_Errhandler handler_of(const weft_comm *comm)
{
    return comm && comm->errhandler ? comm->errhandler : MPI_ERRORS_ARE_FATAL;
}

void weft_blame(const weft_comm *comm)
{
    if (!blamed || blamed == MPI_ERRORS_RETURN) { /* Of several, a fatal one wins. */
        blamed = handler_of(comm);
    }
}

void weft_introduce(int error)
{
    char introduction[MPI_MAX_ERROR_STRING];
    weft_runtime_introduction(introduction, sizeof introduction);
    weft_error_introduce(error, introduction);
}

int weft_raise(const weft_comm *comm, int error)
{
    /* An error that belongs to no communicator is MPI_COMM_SELF's. Until MPI 4 it was
     * MPI_COMM_WORLD's, and it stays so for a program that has set no handler on MPI_COMM_SELF. */
    if (!comm && weft_world.self) {
        comm = weft_world.self->errhandler ? weft_world.self : weft_world.job;
    }
    MPI_Errhandler handler = blamed ? blamed : handler_of(comm);
    blamed = NULL;
    if (handler != MPI_ERRORS_RETURN) {
        weft_runtime_die(error);
    }
    weft_introduce(error);
    return error;
}

int weft_api_error_class(int errorcode, int *errorclass)
{
    *errorclass = weft_error_class(errorcode);
    return MPI_SUCCESS;
}

int weft_api_error_string(int errorcode, char *string, int *resultlen)
{
    *resultlen = snprintf(string, MPI_MAX_ERROR_STRING, "%s", weft_error_message(errorcode));
    return MPI_SUCCESS;
}

int weft_api_comm_set_errhandler(weft_comm *comm, MPI_Errhandler errhandler)
{
    comm->errhandler = errhandler;
    return MPI_SUCCESS;
}

int weft_api_comm_get_errhandler(weft_comm *comm, MPI_Errhandler *errhandler)
{
    *errhandler = handler_of(comm);
    return MPI_SUCCESS;
}

int weft_api_errhandler_free(MPI_Errhandler *errhandler)
{
    WEFT_TRY(weft_check_errhandler(*errhandler));
    *errhandler = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}
