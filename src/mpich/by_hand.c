/* The entry points that say something else in MPICH's ABI, and the names that only it has. */
#include "api/checks.h"
#include "mpich/status.h"

#include <stdio.h>

/* MPI.jl takes a version only from a first line of just this form. It is that of the MPICH whose
 * functions these are: the first with all of MPI 5.0. */
MPICH_ENTRY(int, Get_library_version, char *version, int *resultlen)
{
    const int error = standard_Get_library_version(version, resultlen);
    if (!error) {
        *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING,
                              "MPICH Version:\t5.0.0\n"
                              "This is Weft " WEFT_VERSION ", with MPICH's ABI.\n");
    }
    return mpich_returned(error);
}

/* The standard gives this answer to a library that does not have its ABI. */
MPICH_ENTRY(int, Abi_get_version, int *abi_major, int *abi_minor)
{
    const int error = standard_Abi_get_version(abi_major, abi_minor);
    if (!error) {
        *abi_major = -1;
        *abi_minor = -1;
    }
    return mpich_returned(error);
}

/* ---- Generalised requests, whose query function fills in MPICH's status. */

typedef int query_function(void *state, mpich_status *status);

typedef struct {
    query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
} request_callbacks;

static int query_request(void *state, MPI_Status *status)
{
    const request_callbacks *callbacks = state;
    mpich_status filled = {.source = MPICH_ANY_SOURCE, .tag = MPICH_ANY_TAG};
    const int code = callbacks->query ? callbacks->query(callbacks->state, &filled) : MPI_SUCCESS;
    filled.source = mpich_rank_in(filled.source);
    filled.tag = mpich_tag_in(filled.tag);
    mpich_status_wrap(&filled, status);
    return code;
}

static int free_request(void *state)
{
    const request_callbacks callbacks = *(request_callbacks *)state;
    free(state);
    return callbacks.free ? callbacks.free(callbacks.state) : MPI_SUCCESS;
}

static int cancel_request(void *state, int complete)
{
    const request_callbacks *callbacks = state;
    return callbacks->cancel ? callbacks->cancel(callbacks->state, complete) : MPI_SUCCESS;
}

MPICH_ENTRY(int, Grequest_start, query_function *query_fn, MPI_Grequest_free_function *free_fn,
            MPI_Grequest_cancel_function *cancel_fn, void *extra_state, int *request)
{
    request_callbacks *callbacks = malloc(sizeof *callbacks);
    if (!callbacks) {
        return mpich_returned(
            mpich_raise("MPI_Grequest_start", weft_fail_memory(sizeof *callbacks)));
    }
    *callbacks = (request_callbacks){query_fn, free_fn, cancel_fn, extra_state};
    MPI_Request made = NULL;
    const int error = standard_Grequest_start(query_request, free_request, cancel_request,
                                              callbacks, request ? &made : NULL);
    if (error || !request) {
        free(callbacks);
        return mpich_returned(error);
    }
    *request = mpich_request_out(made);
    return MPI_SUCCESS;
}

/* ---- What MPICH's mpi.h makes a symbol of, where the standard's has a constant. */

/* They hold the standard's constants, and so need no translation. */
WEFT_EXPORT int *const mpich_unweighted __asm__("MPI_UNWEIGHTED") = MPI_UNWEIGHTED;
WEFT_EXPORT int *const mpich_weights_empty __asm__("MPI_WEIGHTS_EMPTY") = MPI_WEIGHTS_EMPTY;
WEFT_EXPORT void *const mpich_all_pvars __asm__("MPI_T_PVAR_ALL_HANDLES") = MPI_T_PVAR_ALL_HANDLES;

WEFT_EXPORT int MPIR_Dup_fn(int handle, int key, void *state, void *value, void *copy, int *keep);
int MPIR_Dup_fn(int handle, int key, void *state, void *value, void *copy, int *keep)
{
    (void)handle, (void)key, (void)state;
    *(void **)copy = value;
    *keep = true;
    return MPI_SUCCESS;
}

/* ---- MPICH's questions about other makers' GPUs. */

WEFT_EXPORT int MPIX_Query_hip_support(void);
int MPIX_Query_hip_support(void)
{
    return false;
}

WEFT_EXPORT int MPIX_Query_ze_support(void) __attribute__((alias("MPIX_Query_hip_support")));

/* ---- MPICH's calls for communicators that have a GPU stream. PETSc does not load without these,
 * though it calls them only when asked to. No communicator has a stream here, so they give the
 * error that MPICH gives for an ordinary one. */

static int no_stream(const char *call)
{
    return mpich_returned(mpich_raise(
        call, weft_fail(MPI_ERR_OTHER, "the communicator has no GPU stream, since Weft makes none. "
                                       "Turn off the program's use of stream-aware MPI.")));
}

WEFT_EXPORT int MPIX_Isend_enqueue(void);
int MPIX_Isend_enqueue(void)
{
    return no_stream(__func__);
}

WEFT_EXPORT int MPIX_Irecv_enqueue(void);
int MPIX_Irecv_enqueue(void)
{
    return no_stream(__func__);
}

WEFT_EXPORT int MPIX_Waitall_enqueue(int count);
int MPIX_Waitall_enqueue(int count)
{
    return count == 0 ? MPI_SUCCESS : no_stream(__func__);
}
