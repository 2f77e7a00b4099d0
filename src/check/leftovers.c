/* What the program has left when the library stops. */
#include "check/parts.h"
#include "object/handle.h"

#include <stdlib.h>

typedef struct {
    uint32_t handle;
    weft_kind kind;
    weft_origin origin;
} birth;

/* By the handles' indices. An entry is stale unless its handle is live and of that kind. */
static birth *births;
static size_t birth_count;

void weft_checked_made(uint32_t handle)
{
    const size_t index = handle % WEFT_HANDLE_INDICES;
    if (index >= birth_count) {
        births = weft_resized(births, weft_handles.capacity, sizeof *births);
        memset(births + birth_count, 0, (weft_handles.capacity - birth_count) * sizeof *births);
        birth_count = weft_handles.capacity;
    }
    births[index] = (birth){handle, weft_handles.slots[index].kind, weft_origin_here()};
}

static const weft_origin *origin_of(const weft_handle_slot *slot)
{
    const size_t index = slot->handle % WEFT_HANDLE_INDICES;
    const weft_origin *watched =
        slot->kind == WEFT_KIND_REQUEST ? weft_watch_origin(slot->object) : NULL;
    const bool known = index < birth_count && births[index].handle == slot->handle &&
                       births[index].kind == slot->kind;
    return watched ? watched : known ? &births[index].origin : NULL;
}

static void sort_out(const weft_handle_slot *slot, weft_digest *faults, weft_digest *leaks)
{
    static const char *const nouns[WEFT_KIND_FILE + 1] = {
        [WEFT_KIND_COMM] = "communicator",
        [WEFT_KIND_DATATYPE] = "datatype",
        [WEFT_KIND_OP] = "reduction operation",
        [WEFT_KIND_REQUEST] = "request",
        [WEFT_KIND_GROUP] = "group",
        [WEFT_KIND_PERSISTENT] = "persistent request",
        [WEFT_KIND_WIN] = "window",
        [WEFT_KIND_FILE] = "file",
    };
    const weft_origin *origin =
        slot->kind <= WEFT_KIND_FILE && nouns[slot->kind] ? origin_of(slot) : NULL;
    if (!origin) {
        return;
    }
    const bool active =
        slot->kind == WEFT_KIND_REQUEST ||
        (slot->kind == WEFT_KIND_PERSISTENT && ((weft_persistent *)slot->object)->active);
    const weft_witness witness =
        weft_witness_of(*origin, weft_phrase_of("makes a %s that is never %s", nouns[slot->kind],
                                                active                         ? "completed"
                                                : slot->kind == WEFT_KIND_FILE ? "closed"
                                                                               : "freed"));
    weft_digest_add(active ? faults : leaks, slot->kind, &witness);
}

/* Once a rank has this control message, none that rank 0 has sent it before is still on its way. */
static int hear_from_first(weft_comm *job)
{
    if (job->rank == 0) {
        return weft_job_tell_all(job, WEFT_TOPIC_STOPPING);
    }
    weft_message *control;
    WEFT_TRY(weft_job_await(job, 0, WEFT_TOPIC_STOPPING, &control));
    weft_control_discard(control);
    return MPI_SUCCESS;
}

int weft_leftovers_report(weft_comm *job)
{
    weft_digest faults = {.examples = 2};
    weft_digest leaks = {.examples = 1};
    for (uint32_t index = WEFT_PREDEFINED_HANDLES; index < weft_handles.used; index++) {
        sort_out(&weft_handles.slots[index], &faults, &leaks);
    }
    free(births);
    births = NULL;
    birth_count = 0;
    weft_messages_list_unreceived(&faults);

    WEFT_TRY(hear_from_first(job));
    WEFT_TRY(weft_digest_gather(&faults, job));
    WEFT_TRY(weft_digest_gather(&leaks, job));
    if (job->rank > 0) {
        return MPI_SUCCESS;
    }
    weft_digest_report(&leaks, "warning: objects were never freed.",
                       "That is allowed, but in a loop it uses up memory.");
    weft_digest_report(
        &faults, "communication is unfinished at MPI_Finalize.",
        "Complete each request with MPI_Wait or MPI_Test, and receive each message.");
    if (faults.used > 0) {
        weft_fail_job();
    }
    return MPI_SUCCESS;
}
