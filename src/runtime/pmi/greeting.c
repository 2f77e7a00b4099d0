#include "runtime/pmi/greeting.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "runtime/pmi/offer.h"
#include "runtime/pmi/variables.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

enum {
    ANSWER_SECONDS = 120 /* Hydra answers nobody until it has started all of a host's ranks. */
};

static weft_phrase variable(const char *name)
{
    return weft_plain(getenv(name) ?: "");
}

int weft_pmi_fail_used(void)
{
    return weft_fail(MPI_ERR_OTHER,
                     "the launcher's PMI-1 connection has closed or does not answer. It serves one "
                     "MPI program for each rank: start each program with a command of its own, or "
                     "use Weft's mpirun or srun --mpi=pmix.");
}

static int receive(weft_pmi_stream *stream, const char *command, weft_pmi_message *reply)
{
    if (!weft_pmi_receive(stream, 1000 * ANSWER_SECONDS, reply)) {
        return weft_pmi_fail_used();
    }
    if (!weft_pmi_is(reply, command) || weft_pmi_is_refusal(reply)) {
        return weft_fail(MPI_ERR_OTHER,
                         "the launcher does not speak PMI-1.1: it says \"%s\". Start the program "
                         "with Weft's mpirun, or unset PMI_FD and PMI_PORT to run it alone.",
                         weft_plain(reply->text).text);
    }
    return MPI_SUCCESS;
}

static int exchange(weft_pmi_stream *stream, const char *request, const char *command,
                    weft_pmi_message *reply)
{
    return weft_pmi_send(stream->descriptor, request) ? receive(stream, command, reply)
                                                      : weft_pmi_fail_used();
}

/* Returns why it could not, or NULL. */
static const char *dial(const char *host, const char *port, int *descriptor)
{
    struct addrinfo *addresses;
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const int unknown = getaddrinfo(host, port, &wanted, &addresses);
    if (unknown) {
        return gai_strerror(unknown);
    }
    int problem = EADDRNOTAVAIL;
    for (const struct addrinfo *next = addresses; next && problem; next = next->ai_next) {
        *descriptor =
            weft_descriptor_raised(socket(next->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        const bool connected =
            *descriptor >= 0 &&
            TEMP_FAILURE_RETRY(connect(*descriptor, next->ai_addr, next->ai_addrlen)) == 0;
        problem = connected ? 0 : errno;
        if (!connected && *descriptor >= 0) {
            close(*descriptor);
        }
    }
    freeaddrinfo(addresses);
    return problem ? strerror(problem) : NULL;
}

/* Hydra follows its acknowledgement with three lines, of which two give the size and the rank. */
static int open_port(weft_pmi_stream *stream, int *rank, int *size)
{
    weft_phrase host = variable("PMI_PORT");
    char *colon = strrchr(host.text, ':');
    const int id = weft_pmi_number(getenv("PMI_ID"));
    const char *problem = "they are not HOST:PORT and a number";
    if (colon && id >= 0) {
        *colon = '\0';
        problem = dial(host.text, colon + 1, &stream->descriptor);
    }
    if (problem) {
        return weft_fail(MPI_ERR_OTHER,
                         "cannot reach the launcher at PMI_PORT=%s with PMI_ID=%s: %s. If they are "
                         "left from an earlier job, unset them.",
                         variable("PMI_PORT").text, variable("PMI_ID").text, problem);
    }
    weft_pmi_message reply;
    WEFT_TRY(exchange(stream, weft_phrase_of("cmd=initack pmiid=%d", id).text, "initack", &reply));
    WEFT_TRY(receive(stream, "set", &reply));
    *size = weft_pmi_field_number(&reply, "size");
    WEFT_TRY(receive(stream, "set", &reply));
    *rank = weft_pmi_field_number(&reply, "rank");
    return receive(stream, "set", &reply);
}

/* The programs that this rank runs must not hold the socket open after it has died. */
static void take_descriptor(weft_pmi_stream *stream, int *rank, int *size)
{
    stream->descriptor = weft_pmi_number(getenv("PMI_FD"));
    fcntl(stream->descriptor, F_SETFD, FD_CLOEXEC);
    *rank = weft_pmi_number(getenv("PMI_RANK"));
    *size = weft_pmi_number(getenv("PMI_SIZE"));
}

int weft_pmi_greet(weft_pmi_stream *stream, int *rank, int *size)
{
    if (weft_pmi_offer_is_port()) {
        WEFT_TRY(open_port(stream, rank, size));
    } else {
        take_descriptor(stream, rank, size);
    }
    if (*rank < 0 || *rank >= *size) {
        return weft_fail(MPI_ERR_OTHER,
                         "the launcher has given no rank within a size (PMI_RANK is \"%s\" and "
                         "PMI_SIZE is \"%s\"). Leave the PMI_ variables as it has set them.",
                         variable("PMI_RANK").text, variable("PMI_SIZE").text);
    }
    /* Slurm matches this line against a fixed pattern. */
    weft_pmi_message reply;
    return exchange(stream, "cmd=init pmi_version=1 pmi_subversion=1", "response_to_init", &reply);
}
