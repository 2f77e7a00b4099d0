#include "runtime/runtime.h"

#include "base/hash.h"
#include "base/lock.h"
#include "object/abi.h"
#include "runtime/pmi/offer.h"
#include "runtime/protocol.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    ABORT_SECONDS = 10
};

weft_place weft_here = {.rank = -1};
const weft_protocol *weft_launcher_protocol = &weft_pmix;

static int starts;
static int wanted_universe_size; /* 0 until it is known */

static int ascending(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* `rank` is above those that have been added. */
static int add_local_member(weft_place *here, int rank)
{
    if (rank == here->first_member + here->consecutive) {
        here->consecutive++;
    } else {
        int *local_rank = weft_rank_table_get(&here->scattered, rank);
        if (!local_rank) {
            return weft_fail_memory(sizeof *local_rank);
        }
        *local_rank = here->local_size;
    }
    here->local_members[here->local_size++] = rank;
    return MPI_SUCCESS;
}

int weft_runtime_place(const int *neighbours, int count)
{
    weft_place *here = &weft_here;
    weft_rank_table_start(&here->scattered, sizeof(int));
    WEFT_TRY(WEFT_ALLOCATE(here->local_members, (size_t)count + 1));
    int *ranks = here->local_members;
    int listed = 0;
    ranks[listed++] = here->rank;
    for (int index = 0; index < count; index++) {
        if (neighbours[index] >= 0 && neighbours[index] < here->size) {
            ranks[listed++] = neighbours[index];
        }
    }
    qsort(ranks, listed, sizeof *ranks, ascending);
    here->first_member = ranks[0];
    for (int index = 0; index < listed; index++) {
        if (weft_local_rank_of(ranks[index]) < 0) {
            WEFT_TRY(add_local_member(here, ranks[index]));
        }
    }
    here->local_rank = weft_local_rank_of(here->rank);
    return MPI_SUCCESS;
}

int weft_runtime_be_alone(void)
{
    weft_here = (weft_place){.rank = 0, .size = 1};
    return weft_runtime_place(NULL, 0);
}

static int start_without_launcher(void)
{
    /* Launchers that speak another protocol, or none, leave these behind. */
    static const char *const task_counts[] = {"SLURM_STEP_NUM_TASKS", "PMI_SIZE"};
    for (size_t i = 0; i < weft_length_of(task_counts); i++) {
        const char *tasks = getenv(task_counts[i]);
        if (tasks && strtol(tasks, NULL, 10) > 1) {
            return weft_fail(MPI_ERR_OTHER,
                             "this process is one of several tasks (%s is %ld), but %s, so it "
                             "cannot find the others. %s",
                             task_counts[i], strtol(tasks, NULL, 10),
                             getenv("PMI_FD") ? "the descriptor in PMI_FD is not an open socket"
                                              : "its launcher gave it no PMIx or PMI-1 server",
                             getenv("PMI_FD")
                                 ? "Have any wrapper keep it open, as Python's subprocess does "
                                   "with close_fds=False, or use Weft's mpirun."
                                 : "Start it with srun --mpi=pmix or srun --mpi=pmi2, or with "
                                   "Weft's mpirun.");
        }
    }
    return weft_runtime_be_alone();
}

int weft_runtime_start(void)
{
    if (weft_launcher_protocol == &weft_pmi) {
        return weft_pmi.start(&starts);
    }
    const weft_pmi_offer offer = weft_pmi_find_offer();
    if (offer == WEFT_PMI_OFFERED) {
        weft_launcher_protocol = &weft_pmi;
    } else if (!getenv("PMIX_NAMESPACE")) {
        return offer == WEFT_PMI_TAKEN ? weft_runtime_be_alone() : start_without_launcher();
    }
    return weft_launcher_protocol->start(&starts);
}

bool weft_runtime_connect(void)
{
    return weft_launcher_protocol->connect();
}

void weft_runtime_disconnect(weft_disconnect_reason reason)
{
    weft_launcher_protocol->disconnect(reason);
}

void weft_runtime_stop(void)
{
    weft_launcher_protocol->stop();
    free(weft_here.local_members);
    weft_rank_table_stop(&weft_here.scattered);
    weft_here = (weft_place){.rank = weft_here.rank};
}

const char *weft_runtime_job_name(void)
{
    return weft_launcher_protocol->job_name();
}

uint64_t weft_runtime_start_name(void)
{
    return weft_hash_text(weft_runtime_job_name()) + 2 * (uint64_t)starts;
}

int weft_runtime_publish(const char *key, const void *value, size_t length)
{
    return weft_launcher_protocol->publish(key, value, length);
}

int weft_runtime_commit(void)
{
    return weft_launcher_protocol->commit();
}

int weft_runtime_lookup(int rank, const char *key, void **value, size_t *length)
{
    return weft_launcher_protocol->lookup(rank, key, value, length);
}

bool weft_runtime_has_announced(int rank)
{
    return weft_launcher_protocol->has_announced(rank);
}

int weft_runtime_fence(void (*wake)(void), weft_runtime_call **call)
{
    return weft_launcher_protocol->fence(wake, call);
}

int weft_runtime_probe(int rank, const char *key, void (*wake)(void), weft_runtime_call **call)
{
    return weft_launcher_protocol->probe(rank, key, wake, call);
}

bool weft_runtime_call_is_over(const void *call)
{
    return weft_launcher_protocol->call_is_over(call);
}

int weft_runtime_call_end(weft_runtime_call *call, int wait_error, bool *found)
{
    return weft_launcher_protocol->call_end(call, wait_error, found);
}

bool weft_runtime_tell_awaited(int rank)
{
    return weft_launcher_protocol->tell_awaited(rank);
}

const int *weft_runtime_program_number(void)
{
    return weft_launcher_protocol->program_number();
}

const int *weft_runtime_universe_size(void)
{
    const char *given = getenv("MPIEXEC_UNIVERSE_SIZE");
    const long wanted = given ? strtol(given, NULL, 10) : 0;
    if (wanted_universe_size == 0 && wanted > 0 && wanted <= INT32_MAX) {
        wanted_universe_size = (int)wanted;
    }
    return wanted_universe_size ? &wanted_universe_size : weft_launcher_protocol->universe_size();
}

void weft_runtime_abort(int code)
{
    /* A status keeps only eight bits, and a failure must not look like success. */
    const int status = code != 0 && code % 256 == 0 ? EXIT_FAILURE : code;
    fflush(stdout);
    fflush(stderr);
    /* The launcher may be out of reach, and this process has to end anyway. */
    signal(SIGALRM, SIG_DFL);
    alarm(ABORT_SECONDS);
    weft_launcher_protocol->abort(code, status);
    _exit(status);
}

void weft_runtime_introduction(char *text, size_t room)
{
    if (weft_here.rank >= 0) {
        snprintf(text, room, "weft: rank %d on %s: %s: ", weft_here.rank, weft_host_name(),
                 weft_call);
    } else {
        snprintf(text, room, "weft: process %d on %s: %s: ", getpid(), weft_host_name(), weft_call);
    }
}

void weft_runtime_note_wait(const char *awaited)
{
    char introduction[MPI_MAX_ERROR_STRING];
    weft_runtime_introduction(introduction, sizeof introduction);
    fprintf(stderr, "%snote: this call has waited %d s for %s, and goes on waiting.%s\n",
            introduction, WEFT_NOTE_AFTER_SECONDS, awaited,
            weft_launcher_protocol == &weft_pmi && weft_pmi_awaits_every_start()
                ? " A PMI-1 launcher connects hosts only once every rank has started MPI. If some "
                  "never do, use a PMIx launcher: srun --mpi=pmix or prterun."
                : "");
}

void weft_runtime_die(int error)
{
    char introduction[MPI_MAX_ERROR_STRING];
    weft_runtime_introduction(introduction, sizeof introduction);
    const bool introduced = weft_error_introduce(error, introduction);
    fprintf(stderr, "%s%s [%s]\n", introduced ? "" : introduction, weft_error_message(error),
            weft_error_name(error));
    const int error_class = weft_error_class(error);
    weft_runtime_abort(weft_error_out(error_class > 0 ? error_class : MPI_ERR_UNKNOWN));
}
