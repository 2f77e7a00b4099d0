#include "transport/ucx/errors.h"

#include "base/clock.h"
#include "base/error.h"
#include "runtime/runtime.h"
#include "transport/liveness/health.h"
#include "transport/ucx/library.h"
#include "transport/ucx/pinning.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

enum {
    /* UCX fails a connection at its next poll after logging the cause. */
    LONGEST_DELAY = WEFT_SECOND,
    MOST_TRIES = 100,
};

static _Thread_local bool errors_expected;
static _Thread_local int tries_left; /* 0 unless this thread is making a worker */

/* The latest telling errno that came with an error in the log. They order nothing. */
static atomic_int logged_errno;
static _Atomic int64_t logged_errno_time;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_own(int number)
{
    return number == EFAULT || number == ENOBUFS || number == EMFILE || number == ENFILE;
}

/* The kernel gives EPERM under a limit of 0. Where there is no limit, ENOMEM says little, since UCX
 * leaves it behind whenever it tries for huge pages. */
static bool is_pinning_limit(int number)
{
    return (number == ENOMEM || number == EPERM) && weft_pinning_is_limited();
}

/* UCX makes a plain I/O error of these. */
static bool is_networks(int number)
{
    return number == EHOSTUNREACH || number == EHOSTDOWN || number == ENETUNREACH ||
           number == ENETDOWN;
}

static void record_errno(int number)
{
    logged_errno = number;
    logged_errno_time = weft_now();
}

/* 0 if there is none. */
static int recent_errno(void)
{
    return weft_now() - logged_errno_time < LONGEST_DELAY ? logged_errno : 0;
}

bool weft_ucx_failed_to_pin(void)
{
    return is_pinning_limit(recent_errno());
}

static void fail_here(ucs_status_t status)
{
    const int number = recent_errno();
    weft_health_fail_here(weft_ucx_failed_to_pin() ? WEFT_OUT_OF_LOCKED_MEMORY : WEFT_UCX_FAILED,
                          number ? strerror(number) : weft_ucx.ucs_status_string(status));
}

/* UCX tries again for ever, and logs each try. While it makes a worker, it does not even return. */
static void on_no_buffers(void)
{
    record_errno(ENOMEM);
    fail_here(UCS_ERR_NO_MEMORY);
    if (tries_left > 0 && --tries_left == 0) {
        weft_runtime_die(weft_health_own_failure());
    }
}

static ucs_log_func_rc_t on_log(const char *file, unsigned line, const char *function,
                                ucs_log_level_t level, const ucs_log_component_config_t *component,
                                const char *format, va_list values)
{
    (void)file;
    (void)line;
    (void)function;
    (void)component;
    (void)values;
    const int number = errno;
    if (level == UCS_LOG_LEVEL_WARN && starts_with(format, "invalid configuration")) {
        return UCS_LOG_FUNC_RC_STOP; /* One of our defaults is for a transport that is not used. */
    }
    if (level != UCS_LOG_LEVEL_ERROR) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    if (errors_expected) {
        return UCS_LOG_FUNC_RC_STOP;
    }
    const bool failed_before = weft_health_has_failed_here();
    if (starts_with(format, "Failed to allocate memory pool")) {
        on_no_buffers();
    } else if (is_own(number) || is_pinning_limit(number) || is_networks(number)) {
        record_errno(number);
    }
    errno = number;
    return failed_before ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
}

void weft_ucx_listen(void)
{
    weft_ucx.ucs_log_push_handler(on_log);
}

void weft_ucx_stop_listening(void)
{
    weft_ucx.ucs_log_pop_handler();
}

void weft_ucx_making_worker(bool making)
{
    tries_left = making ? MOST_TRIES : 0;
}

void weft_ucx_expect_errors(bool expected)
{
    static _Thread_local int errno_before;
    errors_expected = expected;
    if (expected) {
        errno_before = errno;
    } else {
        errno = errno_before; /* What they leave must not be taken for a later error's cause. */
    }
}

static bool is_peers_doing(ucs_status_t status)
{
    switch (status) {
    case UCS_ERR_CANCELED:
    case UCS_ERR_CONNECTION_RESET:
    case UCS_ERR_NOT_CONNECTED:
    case UCS_ERR_REJECTED:
    case UCS_ERR_TIMED_OUT:
    case UCS_ERR_UNREACHABLE:
        return true;
    default:
        return UCS_IS_LINK_ERROR(status) || UCS_IS_ENDPOINT_ERROR(status);
    }
}

bool weft_ucx_failed_here(ucs_status_t status)
{
    const int number = recent_errno();
    if (is_own(number) || is_pinning_limit(number) ||
        !(is_networks(number) || is_peers_doing(status))) {
        fail_here(status);
    }
    return weft_health_has_failed_here();
}

void weft_ucx_report(int rank, ucs_status_t status)
{
    if (!weft_ucx_failed_here(status)) {
        weft_health_report(weft_failure_of(rank, WEFT_UNREACHABLE));
    }
}
