/* The wait and test families. */
#include "api/generalized.h"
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
    if (weft_unlikely(request->kind == WEFT_REQUEST_GENERALIZED)) {
        return weft_generalized_query(request, status);
    }
    if (weft_checking()) {
        weft_watch_end(request);
    }
    if (weft_unlikely(request->error)) {
        weft_blame_request(request);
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
    if (request && weft_unlikely(request->kind == WEFT_REQUEST_GENERALIZED)) {
        const int later = weft_generalized_free(request);
        return later ? later : error;
    }
    if (request) {
        weft_request_free(request);
    }
    return error;
}

/* Reports a request, and leaves it as it is. */
static int inspect(MPI_Request *handle, MPI_Status *status)
{
    return report(weft_request_of(*handle), status);
}

typedef int ending(MPI_Request *handle, MPI_Status *status);

/* Ends the requests at `indices`, or else the first `count`. The standard fills in MPI_ERROR only
 * if one has failed, but other libraries do it anyway, and programs read it. */
static int end_many(ending *end, int count, MPI_Request *handles, const int *indices,
                    MPI_Status *statuses)
{
    int failed = 0;
    for (int i = 0; i < count; i++) {
        const int index = indices ? indices[i] : i;
        const int error = end(&handles[index], statuses ? &statuses[i] : MPI_STATUS_IGNORE);
        if (weft_unlikely(error) && !failed) {
            failed = weft_fail(MPI_ERR_IN_STATUS, "request %d failed with %s: %s", index,
                               weft_error_name(error), weft_error_message(error));
        }
        if (statuses) {
            if (weft_unlikely(error)) {
                weft_introduce(error);
            }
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
    weft_background_relieve();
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

typedef struct {
    int count;
    const MPI_Request *handles;
} request_array;

static bool is_any_over(const void *context)
{
    const request_array *array = context;
    int index;
    return list_complete(array->count, array->handles, 1, &index) != 0;
}

static int wait_some(int count, const MPI_Request *handles, int most, int *indices)
{
    weft_background_relieve();
    int found = list_complete(count, handles, 1, indices);
    if (found == 0) {
        const request_array array = {count, handles};
        fail_all_on(weft_wait_for(is_any_over, &array, find_incomplete(count, handles)), count,
                    handles);
        found = list_complete(count, handles, 1, indices);
    }
    if (most > 1) {
        weft_progress_while_moving(most - 1);
        found = list_complete(count, handles, most, indices);
    }
    return found;
}

/* Ends a call on any one request, given what list_complete said. */
static int end_any(ending *end, int found, MPI_Request *handles, int *index, MPI_Status *status)
{
    if (found == 1) {
        return end(&handles[*index], status);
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
    return *flag ? inspect(&handle, status) : MPI_SUCCESS;
}

int weft_api_waitall(int count, MPI_Request handles[], MPI_Status *statuses)
{
    wait_all(count, handles);
    return end_many(retire, count, handles, NULL, statuses);
}

int weft_api_testall(int count, MPI_Request handles[], int *flag, MPI_Status *statuses)
{
    *flag = test_all(count, handles);
    return *flag ? end_many(retire, count, handles, NULL, statuses) : MPI_SUCCESS;
}

int weft_api_waitany(int count, MPI_Request handles[], int *index, MPI_Status *status)
{
    return end_any(retire, wait_some(count, handles, 1, index), handles, index, status);
}

int weft_api_testany(int count, MPI_Request handles[], int *index, int *flag, MPI_Status *status)
{
    const int found = test_some(count, handles, 1, index);
    *flag = found != 0;
    return end_any(retire, found, handles, index, status);
}

int weft_api_waitsome(int count, MPI_Request handles[], int *found, int indices[],
                      MPI_Status *statuses)
{
    *found = wait_some(count, handles, count, indices);
    return end_many(retire, *found, handles, indices, statuses);
}

int weft_api_testsome(int count, MPI_Request handles[], int *found, int indices[],
                      MPI_Status *statuses)
{
    *found = test_some(count, handles, count, indices);
    return end_many(retire, *found, handles, indices, statuses);
}

/* These three cast their handles only to share code: `inspect` changes none. */

int weft_api_request_get_status_all(int count, const MPI_Request handles[], int *flag,
                                    MPI_Status *statuses)
{
    *flag = test_all(count, handles);
    return *flag ? end_many(inspect, count, (MPI_Request *)handles, NULL, statuses) : MPI_SUCCESS;
}

int weft_api_request_get_status_any(int count, const MPI_Request handles[], int *index, int *flag,
                                    MPI_Status *status)
{
    const int found = test_some(count, handles, 1, index);
    *flag = found != 0;
    return end_any(inspect, found, (MPI_Request *)handles, index, status);
}

int weft_api_request_get_status_some(int count, const MPI_Request handles[], int *found,
                                     int indices[], MPI_Status *statuses)
{
    *found = test_some(count, handles, count, indices);
    return end_many(inspect, *found, (MPI_Request *)handles, indices, statuses);
}
