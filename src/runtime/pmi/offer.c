#include "runtime/pmi/offer.h"

#include "base/process_record.h"
#include "runtime/claim.h"
#include "runtime/pmi/variables.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A rank claims its process id in this job. Its children cannot name its connection, since they do
 * not inherit the descriptor. */
#define RANKS "pmi"

static bool is_port;

typedef struct {
    pid_t server; /* which made the socket in PMI_FD; 0 if that is hidden, or -1 with no socket */
    pid_t task;   /* this process or the ancestor that the server has started, or 0 */
    bool below_rank; /* Some process between this one and the server is a rank. */
} ancestry;

/* A socket of this process's own has only come to have the number of one that was closed. */
static pid_t maker_of_socket(void)
{
    const int descriptor = weft_pmi_descriptor(&(struct stat){0});
    struct ucred peer = {0};
    if (descriptor < 0) {
        return -1;
    }
    getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid == getpid() ? -1 : peer.pid;
}

static ancestry trace_ancestry(void)
{
    ancestry found = {.server = maker_of_socket()};
    for (pid_t child = getpid(), parent = getppid(); parent > 0;) {
        if (weft_claim_holder(RANKS, weft_phrase_of("%d", parent).text) == parent) {
            found.below_rank = true;
            break;
        }
        if (parent == found.server) {
            found.task = child;
            break;
        }
        child = parent;
        parent = weft_process_record_read(parent).parent;
    }
    return found;
}

/* Whether a process was started with the value that a variable has here. */
static bool was_started_with(pid_t process, const char *name)
{
    const char *value = getenv(name);
    FILE *file = fopen(weft_phrase_of("/proc/%d/environ", process).text, "re");
    const size_t length = strlen(name);
    char *entry = NULL;
    size_t room = 0;
    bool found = false;
    while (value && file && !found && getdelim(&entry, &room, '\0', file) > 0) {
        found = strncmp(entry, name, length) == 0 && entry[length] == '=' &&
                strcmp(entry + length + 1, value) == 0;
    }
    free(entry);
    if (file) {
        fclose(file);
    }
    return found;
}

/* Whether a launcher has set the variable that is nearer to this process than PMI_FD's server. One
 * that was already set when that server started its task comes from further out. */
static bool is_from_nearer_launcher(const char *name, ancestry ancestors)
{
    return getenv(name) && !(ancestors.task && was_started_with(ancestors.task, name));
}

weft_pmi_offer weft_pmi_find_offer(void)
{
    if (!getenv("PMI_FD") && !getenv("PMI_ID")) {
        return WEFT_PMI_ABSENT;
    }
    const ancestry ancestors = trace_ancestry();
    if (is_from_nearer_launcher("PMIX_NAMESPACE", ancestors)) {
        return WEFT_PMI_ABSENT;
    }
    is_port = getenv("PMI_ID") && is_from_nearer_launcher("PMI_PORT", ancestors);
    if (is_port) {
        return weft_claim_rank(getenv("PMI_PORT"), getenv("PMI_ID")) ? WEFT_PMI_OFFERED
                                                                     : WEFT_PMI_TAKEN;
    }
    if (ancestors.below_rank) {
        return WEFT_PMI_TAKEN;
    }
    if (ancestors.server < 0) {
        return WEFT_PMI_ABSENT;
    }
    if (!weft_claim_rank(weft_pmi_connection_name().text, "")) {
        return WEFT_PMI_TAKEN;
    }
    weft_claim_rank(RANKS, weft_phrase_of("%d", getpid()).text);
    return WEFT_PMI_OFFERED;
}

bool weft_pmi_offer_is_port(void)
{
    return is_port;
}
