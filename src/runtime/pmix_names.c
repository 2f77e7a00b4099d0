/* Published names, as a PMIx server keeps them. */
#include "base/error.h"
#include "runtime/launcher.h"
#include "runtime/names.h"
#include "runtime/pmix_client.h"

#include <errno.h>
#include <pmix.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* PMIx keeps keys that begin with "pmix" for itself. */
#define PREFIX "weft:"

static const pmix_info_t for_all_jobs = {
    .key = PMIX_RANGE,
    .value = {.type = PMIX_DATA_RANGE, .data.range = PMIX_RANGE_SESSION},
};

static int prepare(const char *service, int error_class, pmix_key_t key)
{
    if (snprintf(key, sizeof(pmix_key_t), PREFIX "%s", service) >= PMIX_MAX_KEYLEN) {
        return weft_fail(error_class, "service_name has %zu characters. Use at most %zu.",
                         strlen(service), PMIX_MAX_KEYLEN - sizeof PREFIX);
    }
    return weft_launcher_reach(error_class);
}

static int check(pmix_status_t status, const char *service, int error_class)
{
    if (status == PMIX_SUCCESS) {
        return MPI_SUCCESS;
    }
    if (status == PMIX_ERR_NOT_FOUND) {
        return weft_name_fail_unknown(service, error_class);
    }
    if (status == PMIX_ERR_DUPLICATE_KEY) {
        return weft_name_fail_taken(service);
    }
    return weft_fail(error_class,
                     "the launcher does not serve the name \"%.200s\": PMIx says %s. Under srun, "
                     "use --mpi=pmi2. Or pass the port's name itself, in a message or a file.",
                     service, PMIx_Error_string(status));
}

typedef struct {
    sem_t answered;
    pmix_status_t status;
    char *port;
} question;

/* Runs on PMIx's thread. */
static void on_answer(pmix_status_t status, pmix_pdata_t *found, size_t count, void *context)
{
    question *asked = context;
    const bool is_text = status == PMIX_SUCCESS && count > 0 && found->value.type == PMIX_STRING;
    if (is_text) {
        snprintf(asked->port, MPI_MAX_PORT_NAME, "%s",
                 found->value.data.string ? found->value.data.string : "");
    }
    asked->status = status == PMIX_SUCCESS && !is_text ? PMIX_ERR_NOT_FOUND : status;
    sem_post(&asked->answered);
}

/* PMIx 4.2's blocking form leaks its keys. */
static pmix_status_t look_up(pmix_key_t key, char port[MPI_MAX_PORT_NAME])
{
    question asked = {.port = port};
    sem_init(&asked.answered, false, 0);
    const pmix_status_t status =
        PMIx_Lookup_nb((char *[]){key, NULL}, &for_all_jobs, 1, on_answer, &asked);
    if (status == PMIX_SUCCESS) {
        TEMP_FAILURE_RETRY(sem_wait(&asked.answered));
    }
    sem_destroy(&asked.answered);
    return status == PMIX_SUCCESS ? asked.status : status;
}

/* PRRTE would keep both of two equal names, so this looks first. */
int weft_pmix_publish_name(const char *service, const char *port)
{
    pmix_info_t entry[] = {{.value = {PMIX_STRING, {.string = (char *)port}}}, for_all_jobs};
    WEFT_TRY(prepare(service, MPI_ERR_SERVICE, entry[0].key));
    char published[MPI_MAX_PORT_NAME];
    const bool is_taken = look_up(entry[0].key, published) == PMIX_SUCCESS;
    return check(is_taken ? PMIX_ERR_DUPLICATE_KEY : PMIx_Publish(entry, weft_length_of(entry)),
                 service, MPI_ERR_SERVICE);
}

int weft_pmix_lookup_name(const char *service, int error_class, char port[MPI_MAX_PORT_NAME])
{
    pmix_key_t key = "";
    WEFT_TRY(prepare(service, error_class, key));
    return check(look_up(key, port), service, error_class);
}

int weft_pmix_unpublish_name(const char *service)
{
    pmix_key_t key = "";
    WEFT_TRY(prepare(service, MPI_ERR_SERVICE, key));
    return check(PMIx_Unpublish((char *[]){key, NULL}, &for_all_jobs, 1), service, MPI_ERR_SERVICE);
}
