/* The wait and test families. */
#include "api/requests.h"
#include "api/status.h"
#include "api/work.h"
#include "p2p/p2p.h"

/* Fills in the status of a request that is complete or null, and returns its error. */
static int report(const weft_request *request, MPI_Status *status)
{
    if (!request) {
        weft_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
        if (status != MPI_STATUS_IGNORE) {
            status->MPI_ERROR = MPI_SUCCESS;
        }
        return MPI_SUCCESS;
    }
    if (weft_unlikely(request->error)) {
        weft_blame(request->comm);
    }
    return weft_status_of(request, status);
}

/* Reports a request and frees it. A persistent one is left inactive. */
static int retire(MPI_Request *handle, MPI_Status *status)
{
    weft_request *request = weft_request_of(*handle);
    weft_persistent *persistent = weft_persistent_of(*handle);
    const int error = report(request, status);
    if (weft_unlikely(persistent)) {
        persistent->active = NULL;
    } else {
        if (request) {
            weft_handle_free((uintptr_t)*handle);
        }
        *handle = MPI_REQUEST_NULL;
    }
    if (request) {
        weft_request_free(request);
    }
    return error;
}

/* Retires the requests at `indices`, or else the first `count`. */
static int retire_many(int count, MPI_Request *handles, const int *indices, MPI_Status *statuses)
{
    int failed = 0;
    for (int i = 0; i < count; i++) {
        const int index = indices ? indices[i] : i;
        const int error = retire(&handles[index], statuses ? &statuses[i] : MPI_STATUS_IGNORE);
        if (weft_unlikely(error) && !failed) {
            failed = weft_fail(MPI_ERR_IN_STATUS, "request %d failed with %s: %s", index,
                               weft_error_name(error), weft_error_message(error));
            /* The statuses get their errors only if there is one. */
            for (int j = 0; statuses && j < i; j++) {
                statuses[j].MPI_ERROR = MPI_SUCCESS;
            }
        }
        if (weft_unlikely(failed) && statuses) {
            weft_introduce(error);
            statuses[i].MPI_ERROR = error;
        }
    }
    return failed;
}

/* The first request that is under way, or NULL. */
static weft_request *find_incomplete(int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        weft_request *request = weft_request_of(handles[i]);
        if (request && !weft_request_complete(request)) {
            return request;
        }
    }
    return NULL;
}

/* If progress has failed, so has every request that is under way. */
static void fail_all_on(int error, int count, const MPI_Request *handles)
{
    for (int i = 0; error && i < count; i++) {
        weft_request *request = find_incomplete(1, &handles[i]);
        if (request) {
            weft_request_give_up(request, 0, error);
        }
    }
}

static void make_progress(int count, const MPI_Request *handles)
{
    fail_all_on(weft_progress_once(), count, handles);
    weft_progress_while_moving(count - 1);
}

static bool test_all(int count, const MPI_Request *handles)
{
    if (find_incomplete(count, handles)) {
        make_progress(count, handles);
        return !find_incomplete(count, handles);
    }
    return true;
}

/* Lists up to `most` complete requests. Returns how many, or MPI_UNDEFINED if all are null. */
static int list_complete(int count, const MPI_Request *handles, int most, int *indices)
{
    int found = 0;
    bool any = false;
    for (int i = 0; i < count && found < most; i++) {
        const weft_request *request = weft_request_of(handles[i]);
        any |= request != NULL;
        if (request && weft_request_complete(request)) {
            indices[found++] = i;
        }
    }
    return any ? found : MPI_UNDEFINED;
}

static int test_some(int count, const MPI_Request *handles, int most, int *indices)
{
    make_progress(count, handles);
    return list_complete(count, handles, most, indices);
}

static int wait_some(int count, const MPI_Request *handles, int most, int *indices)
{
    int found = list_complete(count, handles, 1, indices);
    const weft_request *awaited = found == 0 ? find_incomplete(count, handles) : NULL;
    weft_waiter waiter = {0};
    while (found == 0) {
        fail_all_on(weft_waiter_turn(&waiter, awaited), count, handles);
        found = list_complete(count, handles, 1, indices);
    }
    weft_waiter_stop(&waiter);
    if (most > 1) {
        weft_progress_while_moving(most - 1);
        found = list_complete(count, handles, most, indices);
    }
    return found;
}

/* Ends MPI_Waitany or MPI_Testany, given what list_complete said. */
static int retire_any(int found, MPI_Request *handles, int *index, MPI_Status *status)
{
    if (found == 1) {
        return retire(&handles[*index], status);
    }
    *index = MPI_UNDEFINED;
    return found == MPI_UNDEFINED ? report(NULL, status) : MPI_SUCCESS;
}

static void wait_all(int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        weft_request *request = weft_request_of(handles[i]);
        if (request) {
            weft_wait(request);
        }
    }
}

int weft_api_wait(MPI_Request *handle, MPI_Status *status)
{
    wait_all(1, handle);
    return retire(handle, status);
}

int weft_api_test(MPI_Request *handle, int *flag, MPI_Status *status)
{
    *flag = test_all(1, handle);
    return *flag ? retire(handle, status) : MPI_SUCCESS;
}

int weft_api_request_get_status(MPI_Request handle, int *flag, MPI_Status *status)
{
    *flag = test_all(1, &handle);
    return *flag ? report(weft_request_of(handle), status) : MPI_SUCCESS;
}

int weft_api_waitall(int count, MPI_Request handles[], MPI_Status *statuses)
{
    wait_all(count, handles);
    return retire_many(count, handles, NULL, statuses);
}

int weft_api_testall(int count, MPI_Request handles[], int *flag, MPI_Status *statuses)
{
    *flag = test_all(count, handles);
    return *flag ? retire_many(count, handles, NULL, statuses) : MPI_SUCCESS;
}

int weft_api_waitany(int count, MPI_Request handles[], int *index, MPI_Status *status)
{
    return retire_any(wait_some(count, handles, 1, index), handles, index, status);
}

int weft_api_testany(int count, MPI_Request handles[], int *index, int *flag, MPI_Status *status)
{
    const int found = test_some(count, handles, 1, index);
    *flag = found != 0;
    return retire_any(found, handles, index, status);
}

int weft_api_waitsome(int count, MPI_Request handles[], int *found, int indices[],
                      MPI_Status *statuses)
{
    *found = wait_some(count, handles, count, indices);
    return retire_many(*found, handles, indices, statuses);
}

int weft_api_testsome(int count, MPI_Request handles[], int *found, int indices[],
                      MPI_Status *statuses)
{
    *found = test_some(count, handles, count, indices);
    return retire_many(*found, handles, indices, statuses);
}
