/* Which of two failures gives the job's status, in orders that real ranks may not keep. */
#include "launcher/report/exit_status.h"

#include "support/unit.h"

#include <signal.h>
#include <sys/wait.h>

static job_exit_status outcome;

static void start_job(void)
{
    outcome = exit_status_new(2);
    for (int rank = 0; rank < 2; rank++) {
        exit_status_record_event(&outcome, (job_event){EVENT_INITIALIZED, rank, 0});
    }
}

static const struct {
    int abort_code; /* of rank 0, or 0 if it exits with status 7 */
    int signal;     /* which then kills rank 1 */
    int status;
} sequels[] = {
    {9, SIGABRT, 9},
    {0, SIGABRT, 7},
    {MPI_ERR_PROC_ABORTED, SIGABRT, 128 + SIGABRT},
    {9, SIGKILL, 128 + SIGKILL},
    {0, SIGSEGV, 128 + SIGSEGV},
};

START_TEST(a_signal_follows_an_abort_or_an_exit)
{
    start_job();
    if (sequels[_i].abort_code) {
        exit_status_record_event(&outcome, (job_event){EVENT_ABORTED, 0, sequels[_i].abort_code});
    }
    exit_status_record_rank_end(&outcome, 0, W_EXITCODE(7, 0));
    exit_status_record_rank_end(&outcome, 1, W_EXITCODE(0, sequels[_i].signal));
    ck_assert_int_eq(outcome.status, sequels[_i].status);
}
END_TEST

START_TEST(a_failed_assertion_that_comes_first_stands)
{
    start_job();
    exit_status_record_rank_end(&outcome, 1, W_EXITCODE(0, SIGABRT));
    exit_status_record_rank_end(&outcome, 0, W_EXITCODE(7, 0));
    ck_assert_int_eq(outcome.status, 128 + SIGABRT);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_signal_follows_an_abort_or_an_exit, 0, weft_length_of(sequels));
    tcase_add_test(tests, a_failed_assertion_that_comes_first_stands);
}
