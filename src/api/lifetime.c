/* Starting, ending and aborting the world model. */
#include "api/attributes.h"
#include "api/info.h"
#include "api/names.h"
#include "api/processes.h"
#include "api/work.h"
#include "io/file.h"
#include "object/handle.h"
#include "p2p/buffered.h"
#include "runtime/other_abi.h"
#include "runtime/runtime.h"

#include <stdatomic.h>
#include <stdio.h>

weft_world_model weft_world;

static struct {
    /* Any thread may read either flag at any time. Setting one publishes the work that it reports.
     */
    atomic_bool initialized;
    atomic_bool finalized;
    pthread_t main_thread;
} state;

int weft_not_running(void)
{
    WEFT_TRY(weft_refuse_other_abi());
    return state.finalized
               ? weft_fail(MPI_ERR_OTHER, "MPI_Finalize has been called. Make this call "
                                          "before it; MPI_Finalized tells if it is too late.")
               : weft_fail(MPI_ERR_OTHER, "MPI is not initialised, and no session is open. "
                                          "Call MPI_Init first, or MPI_Session_init.");
}

static int predefine_comm(weft_comm *comm, MPI_Comm handle, const char *name)
{
    comm->object.handle = handle;
    weft_handle_predefine((uintptr_t)handle, WEFT_KIND_COMM, comm);
    return weft_name_set(&comm->object.name, name);
}

static int predefine_handles(void)
{
    WEFT_TRY(predefine_comm(weft_world.job, MPI_COMM_WORLD, "MPI_COMM_WORLD"));
    WEFT_TRY(predefine_comm(weft_world.self, MPI_COMM_SELF, "MPI_COMM_SELF"));
    weft_info *environment; /* It is made now, before the program changes its folder. */
    return weft_environment_info(&environment);
}

int weft_api_init_thread(int required, int *provided)
{
    if (state.initialized) {
        return weft_fail(MPI_ERR_OTHER, "MPI has been initialised before. Call MPI_Init once; "
                                        "MPI_Initialized tells whether that has been done.");
    }
    weft_checks_install();
    WEFT_TRY(weft_world_open(&weft_world, required));
    weft_lock();
    int error = predefine_handles();
    error = error ? error : weft_parent_connect();
    weft_unlock_and_return();
    WEFT_TRY(error);
    state.main_thread = pthread_self();
    *provided = required;
    state.initialized = true;
    return MPI_SUCCESS;
}

/* Libraries use these callbacks to end their own work, so all of MPI must still be there. */
static int delete_predefined_attributes(void)
{
    WEFT_TRY(weft_attributes_delete(weft_object_attributes(&weft_world.self->object)));
    WEFT_TRY(weft_attributes_delete(weft_object_attributes(&weft_world.job->object)));
    for (uintptr_t i = (uintptr_t)MPI_DATATYPE_NULL; i <= WEFT_LAST_PREDEFINED_DATATYPE; i++) {
        weft_datatype *type = weft_datatype_predefined((MPI_Datatype)i);
        WEFT_TRY(type ? weft_attributes_delete(weft_type_attributes(type)) : MPI_SUCCESS);
    }
    return MPI_SUCCESS;
}

static int prepare_to_finalize(void)
{
    WEFT_TRY(delete_predefined_attributes());
    WEFT_TRY(weft_files_finish());
    WEFT_TRY(weft_parent_leave());
    WEFT_TRY(weft_send_buffer_detach(&weft_world.self->send_buffer));
    WEFT_TRY(weft_send_buffer_detach(&weft_world.job->send_buffer));
    WEFT_TRY(weft_send_buffer_detach(&weft_process_buffer));
    WEFT_TRY(weft_checking() ? weft_checked_same_call(weft_world.job) : MPI_SUCCESS);
    /* A delete callback may have set more, on an object whose turn was over. */
    weft_attributes_drop(&weft_world.self->object.attributes);
    weft_attributes_drop(&weft_world.job->object.attributes);
    weft_handle_predefine((uintptr_t)MPI_COMM_WORLD, WEFT_KIND_NONE, NULL);
    weft_handle_predefine((uintptr_t)MPI_COMM_SELF, WEFT_KIND_NONE, NULL);
    return MPI_SUCCESS;
}

int weft_api_finalize(void)
{
    if (!state.initialized || state.finalized) {
        return weft_not_running();
    }
    if (weft_is_forked()) {
        state.finalized = true; /* It has only inherited the exit handler that calls this. */
        return MPI_SUCCESS;
    }
    weft_lock();
    const int refusal = prepare_to_finalize();
    weft_unlock_and_return();
    WEFT_TRY(refusal);
    const int error = weft_world_close(&weft_world);
    state.finalized = true;
    return error;
}

int weft_api_initialized(int *flag)
{
    *flag = state.initialized;
    return MPI_SUCCESS;
}

int weft_api_finalized(int *flag)
{
    *flag = state.finalized;
    return MPI_SUCCESS;
}

int weft_api_is_thread_main(int *flag)
{
    *flag = pthread_equal(pthread_self(), state.main_thread) != 0;
    return MPI_SUCCESS;
}

int weft_api_abort(int errorcode)
{
    char introduction[MPI_MAX_ERROR_STRING];
    weft_runtime_introduction(introduction, sizeof introduction);
    fprintf(stderr, "%sthe program ends the job with code %d.\n", introduction, errorcode);
    weft_runtime_abort(errorcode);
}
