#include "cuda/mirror/mirror.h"

#include "cuda/gpu.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_MIRRORS = 64,
    MOST_BYTES = 64 << 20,
    MOST_MANAGED_BYTES = 1 << 20,
    GUARD = 16, /* bytes at each end, which must not change */
};

typedef struct {
    block copy; /* of no bytes while the slot is free */
    char *before;
    char *home;
    size_t lead;         /* keeps the buffer's alignment */
    MPI_Request request; /* null during the call, and once it is freed */
    bool in_call;
} mirror;

static mirror mirrors[MOST_MIRRORS];
static size_t mirrors_made;
static CUcontext context;
static uint64_t seed;

static memory_kind draw_kind(size_t bytes)
{
    if (!context) {
        context = use_device(rank / 2);
        seed = rank;
    }
    /* Plain device memory has the most paths, so it comes up about half the time. */
    const memory_kind kind = (memory_kind)random_between(&seed, 0, 2 * MEMORY_KINDS - 3);
    const bool too_large = kind == MANAGED_MEMORY && bytes > MOST_MANAGED_BYTES;
    return kind >= MEMORY_KINDS || too_large ? DEVICE_MEMORY : kind;
}

static mirror *free_slot(void)
{
    for (mirror *each = mirrors; each < mirrors + MOST_MIRRORS; each++) {
        if (each->copy.bytes == 0) {
            return each;
        }
    }
    return NULL;
}

/* A type's gaps may be outside the program's objects. */
__attribute__((no_sanitize("address"))) static void read_span(char *to, const volatile char *from,
                                                              size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        to[i] = from[i];
    }
}

void *mirrored(const void *buffer, MPI_Count count, MPI_Datatype type)
{
    mirror *made = free_slot();
    if (!made || !buffer || buffer == MPI_IN_PLACE || count <= 0 || type == MPI_DATATYPE_NULL) {
        return (void *)buffer;
    }
    MPI_Aint lb;
    MPI_Aint extent;
    MPI_Aint true_extent;
    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &lb, &true_extent);
    const size_t bytes = true_extent + (count - 1) * labs(extent);
    const memory_kind kind = draw_kind(bytes);
    if (true_extent == 0 || bytes > MOST_BYTES || kind == HOST_MEMORY) {
        return (void *)buffer;
    }
    lb += extent < 0 ? (count - 1) * extent : 0;
    char *home = (char *)buffer + lb;
    const size_t lead = GUARD + (uintptr_t)home % GUARD;
    const block copy = new_block(kind, lead + bytes + GUARD);
    *made = (mirror){copy, calloc(1, copy.bytes), home, lead, MPI_REQUEST_NULL, true};
    read_span(made->before + lead, home, bytes);
    copy_bytes(copy.data, made->before, copy.bytes);
    mirrors_made++;
    return copy.data + lead - lb;
}

static void settle(mirror *settled)
{
    const size_t bytes = settled->copy.bytes;
    char *after = malloc(bytes);
    copy_bytes(after, settled->copy.data, bytes);
    for (size_t i = 0; i < bytes; i++) {
        if (after[i] != settled->before[i]) {
            EXPECT(i >= settled->lead && i < bytes - GUARD);
            settled->home[i - settled->lead] = after[i];
        }
    }
    free(after);
    free(settled->before);
    free_block(settled->copy);
    *settled = (mirror){0};
}

int end_mirrored(int error, const MPI_Request *request)
{
    EXPECT(!context || current_context() == context);
    for (mirror *each = mirrors; each < mirrors + MOST_MIRRORS; each++) {
        if (each->in_call && request && error == MPI_SUCCESS) {
            each->request = *request;
            each->in_call = false;
        } else if (each->in_call) {
            settle(each);
        }
    }
    return error;
}

/* Where the caller's array has each mirror's request, if it does. */
typedef struct {
    const MPI_Request *places[MOST_MIRRORS];
} watch;

static watch watch_requests(int count, const MPI_Request *requests)
{
    watch watched = {0};
    for (int slot = 0; slot < MOST_MIRRORS; slot++) {
        for (int i = 0; mirrors[slot].copy.bytes > 0 && i < count; i++) {
            if (requests[i] != MPI_REQUEST_NULL && requests[i] == mirrors[slot].request) {
                watched.places[slot] = &requests[i];
            }
        }
    }
    return watched;
}

static int settle_completed(const watch *watched, int error)
{
    for (int slot = 0; slot < MOST_MIRRORS; slot++) {
        if (watched->places[slot] && *watched->places[slot] == MPI_REQUEST_NULL) {
            settle(&mirrors[slot]);
        }
    }
    return end_mirrored(error, NULL);
}

#define COMPLETION(name, parameters, count, requests, ...)           \
    int MPI_##name parameters                                        \
    {                                                                \
        const watch watched = watch_requests(count, requests);       \
        return settle_completed(&watched, PMPI_##name(__VA_ARGS__)); \
    }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
/* clang-format off */
COMPLETION(Wait, (MPI_Request *request, MPI_Status *status), 1, request, request, status)
COMPLETION(Test, (MPI_Request *request, int *flag, MPI_Status *status),
           1, request, request, flag, status)
COMPLETION(Waitall, (int count, MPI_Request all[], MPI_Status statuses[]),
           count, all, count, all, statuses)
COMPLETION(Testall, (int count, MPI_Request all[], int *flag, MPI_Status statuses[]),
           count, all, count, all, flag, statuses)
COMPLETION(Waitany, (int count, MPI_Request all[], int *indx, MPI_Status *status),
           count, all, count, all, indx, status)
COMPLETION(Testany, (int count, MPI_Request all[], int *indx, int *flag, MPI_Status *status),
           count, all, count, all, indx, flag, status)
COMPLETION(Waitsome, (int count, MPI_Request all[], int *done, int which[], MPI_Status statuses[]),
           count, all, count, all, done, which, statuses)
COMPLETION(Testsome, (int count, MPI_Request all[], int *done, int which[], MPI_Status statuses[]),
           count, all, count, all, done, which, statuses)
/* clang-format on */
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* Nothing tells when a freed request ends, so its mirrors stay, and only a send may be freed. */
int MPI_Request_free(MPI_Request *request)
{
    for (mirror *each = mirrors; each < mirrors + MOST_MIRRORS; each++) {
        each->request = each->request == *request ? MPI_REQUEST_NULL : each->request;
    }
    return PMPI_Request_free(request);
}

int MPI_Finalize(void)
{
    EXPECT(mirrors_made > 0);
    return PMPI_Finalize();
}
