#include "calls.h"

#include "streams.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *function;
    CUresult result;
    size_t successes;
} failure;

enum {
    MOST_FAILURES = 8
};

stand_in_counts counts;
bool initialised;
_Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static function_record *functions;
static failure failures[MOST_FAILURES];
static int failure_count;
static size_t failed_calls;
static bool is_capturing;

void insist(bool granted, const char *what)
{
    if (!granted) {
        fprintf(stderr, "The CUDA stand-in cannot %s: %s\n", what, strerror(errno));
        abort();
    }
}

void *new_memory(size_t bytes)
{
    void *memory = calloc(1, bytes);
    insist(memory, "allocate memory");
    return memory;
}

static bool is_named(const function_record *function, const char *name)
{
    const size_t length = strcspn(function->name, "_");
    return strlen(name) == length && strncmp(function->name, name, length) == 0;
}

static CUresult planned_result(const function_record *function)
{
    for (failure *each = failures; each < failures + failure_count; each++) {
        if (!is_named(function, each->function)) {
            continue;
        }
        if (each->successes == 0) {
            failed_calls++;
            return each->result;
        }
        each->successes--;
    }
    return CUDA_SUCCESS;
}

static bool breaks_capture(const function_record *function)
{
    static const char *const unsafe[] = {
        "cuMemAlloc",   "cuMemFree",          "cuMemHostAlloc", "cuMemFreeHost",
        "cuEventQuery", "cuEventSynchronize", "cuStreamQuery",  "cuStreamSynchronize",
    };
    bool found = false;
    for (size_t i = 0; i < sizeof unsafe / sizeof *unsafe && is_capturing; i++) {
        found |= is_named(function, unsafe[i]);
    }
    return found && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
}

CUresult begin_call(function_record *function, call_needs needs)
{
    pthread_mutex_lock(&lock);
    counts.calls++;
    if (function->calls++ == 0) {
        function->next = functions;
        functions = function;
    }
    if (needs >= NEEDS_INIT && !initialised) {
        return CUDA_ERROR_NOT_INITIALIZED;
    }
    if (needs == NEEDS_CONTEXT) {
        TRY(context_state(current_context()));
    }
    if (breaks_capture(function)) {
        counts.broken_captures++;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return planned_result(function);
}

CUresult end_call(CUresult result)
{
    counts.refusals += result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY;
    pthread_mutex_unlock(&lock);
    return result;
}

stand_in_counts stand_in_count(void)
{
    pthread_mutex_lock(&lock);
    const stand_in_counts now = counts;
    pthread_mutex_unlock(&lock);
    return now;
}

size_t stand_in_calls(const char *function)
{
    size_t calls = 0;
    pthread_mutex_lock(&lock);
    for (const function_record *each = functions; each; each = each->next) {
        calls += is_named(each, function) ? each->calls : 0;
    }
    pthread_mutex_unlock(&lock);
    return calls;
}

void stand_in_fail(const char *function, CUresult result, size_t successes)
{
    pthread_mutex_lock(&lock);
    insist(failure_count < MOST_FAILURES, "hold so many failures");
    failures[failure_count++] = (failure){function, result, successes};
    pthread_mutex_unlock(&lock);
}

void stand_in_set_capturing(bool capturing)
{
    pthread_mutex_lock(&lock);
    is_capturing = capturing;
    pthread_mutex_unlock(&lock);
}

void stand_in_set_busy(bool busy)
{
    pthread_mutex_lock(&lock);
    set_busy(busy);
    pthread_mutex_unlock(&lock);
}

size_t stand_in_mend(void)
{
    pthread_mutex_lock(&lock);
    const size_t hit = failed_calls;
    failed_calls = 0;
    failure_count = 0;
    pthread_mutex_unlock(&lock);
    return hit;
}
