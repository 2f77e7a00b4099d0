/* A claim is a lock on one byte of a file. The file is the network namespace's, which every process
 * that could reach the same PMIx server can open, and which leaves nothing behind. */
#include "runtime/claim.h"

#include "base/descriptor.h"
#include "base/hash.h"

#include <signal.h>
#include <stdio.h>

int64_t weft_claim_byte(const char *job, const char *rank)
{
    char name[512];
    snprintf(name, sizeof name, "%s/%s", job, rank);
    return (int64_t)(weft_hash_text(name) % INT64_MAX);
}

static int claims_file(void)
{
    static int file = -1;
    if (file < 0) {
        file = weft_descriptor_raised(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
    }
    return file;
}

pid_t weft_claim_holder(const char *job, const char *rank)
{
    /* Any user can lock this file, so only a process that could be signalled counts. */
    struct flock held = {.l_type = F_WRLCK, .l_start = weft_claim_byte(job, rank), .l_len = 1};
    const bool is_held = fcntl(claims_file(), F_GETLK, &held) == 0 && held.l_type != F_UNLCK &&
                         held.l_pid >= 0 && held.l_len == 1 && kill(held.l_pid, 0) == 0;
    return is_held ? held.l_pid : -1;
}

bool weft_claim_rank(const char *job, const char *rank)
{
    if (weft_claim_holder(job, rank) >= 0) {
        return false;
    }
    const off_t byte = weft_claim_byte(job, rank);
    fcntl(claims_file(), F_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = byte, .l_len = 1});
    return true;
}
