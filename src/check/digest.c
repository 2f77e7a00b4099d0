#include "check/digest.h"

#include "check/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool are_alike(const weft_finding *a, const weft_finding *b)
{
    return a->topic == b->topic && a->first.location.address == b->first.location.address &&
           strcmp(a->first.location.file, b->first.location.file) == 0 &&
           strcmp(a->first.call, b->first.call) == 0;
}

static void add(weft_digest *digest, const weft_finding *finding)
{
    weft_finding *last = NULL;
    int alike = 0;
    for (int i = 0; i < digest->used; i++) {
        if (are_alike(&digest->lines[i], finding)) {
            last = &digest->lines[i];
            alike++;
        }
    }
    const bool full = digest->used == WEFT_DIGEST_LINES;
    if (last && (full || alike == digest->examples || last->first.rank == finding->first.rank)) {
        last->count += finding->count;
    } else if (full) {
        digest->omitted += finding->count;
    } else {
        digest->lines[digest->used++] = *finding;
    }
}

void weft_digest_add(weft_digest *digest, int topic, const weft_witness *witness)
{
    add(digest, &(weft_finding){topic, 1, *witness});
}

static int add_from(weft_digest *digest, const weft_comm *job, int rank)
{
    weft_message *control;
    WEFT_TRY(weft_job_await(job, rank, WEFT_TOPIC_DIGEST, &control));
    const weft_digest *theirs = (const weft_digest *)control->data;
    for (int i = 0; i < theirs->used; i++) {
        add(digest, &theirs->lines[i]);
    }
    digest->omitted += theirs->omitted;
    weft_control_discard(control);
    return MPI_SUCCESS;
}

int weft_digest_gather(weft_digest *digest, weft_comm *job)
{
    if (job->rank > 0) {
        return weft_control_send(NULL, job, 0, WEFT_TOPIC_DIGEST, digest,
                                 offsetof(weft_digest, lines) +
                                     digest->used * sizeof(weft_finding));
    }
    for (int rank = 1; rank < job->size; rank++) {
        WEFT_TRY(add_from(digest, job, rank));
    }
    return MPI_SUCCESS;
}

static int by_topic_and_rank(const void *first, const void *second)
{
    const weft_finding *a = first;
    const weft_finding *b = second;
    return a->topic != b->topic ? a->topic - b->topic : a->first.rank - b->first.rank;
}

void weft_digest_report(weft_digest *digest, const char *headline, const char *advice)
{
    if (digest->used == 0) {
        return;
    }
    qsort(digest->lines, digest->used, sizeof *digest->lines, by_topic_and_rank);
    FILE *out = weft_report_begin(headline);
    for (int i = 0; i < digest->used; i++) {
        const weft_finding *line = &digest->lines[i];
        const weft_phrase more = weft_phrase_of(" (and %" PRId64 " more like it)", line->count - 1);
        weft_witness_print(out, &line->first, line->count > 1 ? more.text : "");
    }
    if (digest->omitted > 0) {
        fprintf(out, "  and %" PRId64 " more, at other lines\n", digest->omitted);
    }
    weft_report_end(out, advice);
}
