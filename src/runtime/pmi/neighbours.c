#include "runtime/pmi/neighbours.h"

#include "base/plain.h"
#include "runtime/pmi/connection.h"
#include "runtime/pmi/mapping.h"
#include "runtime/pmi/store.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    uint64_t machine;
    int rank;
} resident;

static weft_phrase machine_key(int rank)
{
    return weft_phrase_of("weft.machine.%d", rank);
}

static weft_phrase ranks_key(uint64_t machine)
{
    return weft_phrase_of("weft.ranks.%" PRIx64, machine);
}

static int pass_barrier(void)
{
    int barrier;
    WEFT_TRY(weft_pmi_queue_barrier(&barrier));
    return weft_pmi_await_barrier(barrier);
}

static int compare_machines(const void *a, const void *b)
{
    const uint64_t first = ((const resident *)a)->machine;
    const uint64_t second = ((const resident *)b)->machine;
    return (first > second) - (first < second);
}

static int put_lists(int size, resident *residents, int *list)
{
    for (int rank = 0; rank < size; rank++) {
        weft_pmi_message machine;
        WEFT_TRY(weft_pmi_get_text(machine_key(rank).text, &machine));
        residents[rank] = (resident){strtoull(machine.text, NULL, 16), rank};
    }
    qsort(residents, size, sizeof *residents, compare_machines);
    int count = 0;
    for (int index = 0; index < size; index++) {
        const uint64_t machine = residents[index].machine;
        list[count++] = residents[index].rank;
        if (index == size - 1 || residents[index + 1].machine != machine) {
            WEFT_TRY(weft_pmi_put(ranks_key(machine).text, list, count * sizeof *list));
            count = 0;
        }
    }
    return MPI_SUCCESS;
}

static int list_ranks_of_each_host(int size, int *list)
{
    resident *residents;
    WEFT_TRY(WEFT_ALLOCATE(residents, size));
    const int error = put_lists(size, residents, list);
    free(residents);
    return error;
}

/* Only rank 0 reads where every rank is, so the requests grow with the ranks and not their square.
 */
static int ask_other_ranks(int rank, int size, int *neighbours, int *count)
{
    const weft_phrase machine = weft_phrase_of("%" PRIx64, weft_machine());
    WEFT_TRY(weft_pmi_put_text(machine_key(rank).text, machine.text));
    WEFT_TRY(pass_barrier());
    WEFT_TRY(rank == 0 ? list_ranks_of_each_host(size, neighbours) : MPI_SUCCESS);
    WEFT_TRY(pass_barrier());
    void *list;
    size_t bytes;
    WEFT_TRY(weft_pmi_get(ranks_key(weft_machine()).text, &list, &bytes));
    *count = (int)weft_min(bytes / sizeof(int), size);
    memcpy(neighbours, list, *count * sizeof(int));
    free(list);
    return MPI_SUCCESS;
}

int weft_pmi_find_neighbours(int rank, int size, int **neighbours, int *count)
{
    weft_pmi_message mapping;
    WEFT_TRY(weft_pmi_get_text("PMI_process_mapping", &mapping));
    WEFT_TRY(WEFT_ALLOCATE(*neighbours, size));
    int *hosts = *neighbours; /* The list overwrites the hosts that have been looked at. */
    if (!weft_pmi_read_mapping(mapping.text, size, hosts)) {
        return ask_other_ranks(rank, size, *neighbours, count);
    }
    const int own = hosts[rank];
    *count = 0;
    for (int other = 0; other < size; other++) {
        if (hosts[other] == own) {
            (*neighbours)[(*count)++] = other;
        }
    }
    return MPI_SUCCESS;
}
