/* Lays out the host's segment.
 *
 * A process pays a page of page tables for each 2 MiB of the segment in which it touches anything.
 * So things of one kind lie together, and not all the things of one rank. */
#include "transport/shm/shm.h"

#include "base/error.h"
#include "runtime/runtime.h"
#include "transport/shm/ipc.h"
#include "transport/shm/slots.h"

#include <stdlib.h>

enum {
    LARGEST_RING = 64 * 1024,
    SMALLEST_RING = 1024,
    RINGS_BUDGET = 2 * 1024 * 1024, /* for the rings to one rank */

    /* Among more ranks, rings are shorter than a page, so that one short message from each rank
     * costs all of the budget. They have half of it. */
    MOST_WITH_WHOLE_BUDGET = 256,

    PAGE_TABLE_SPAN = 2 * 1024 * 1024,
    PAGES_BYTES = WEFT_POOL_PAGES * WEFT_POOL_PAGE + WEFT_BOUNCE_BUFFERS * WEFT_BOUNCE_BUFFER,
};
_Static_assert(SMALLEST_RING / WEFT_RING_PAYLOADS >= WEFT_SHORT_PACKET, "a short packet must fit");

/* One item for each writer and reader. The writers are cut into bands, and a band has the items of
 * one reader after another. So a rank's items as a writer are all in one band, and as a reader it
 * has one run in each band. Among n ranks, either takes about n / band page tables. The runs are
 * the reader's because the kernel maps the neighbours of a page that is read. */
typedef struct {
    size_t start;
    size_t item_bytes;
    size_t band; /* writers, except that the last band may have fewer */
} pair_table;

/* Where the parts begin. The doorbells are first: the ranks', and then the heartbeat's. */
typedef struct {
    size_t ranks;
    size_t ring_size;
    pair_table controls;
    pair_table copies;
    pair_table rings;
    size_t pages;
    size_t slots;
    size_t ipc;
    size_t size;
} layout;

weft_shm_state weft_shm = {.socket = -1};

/* Adds a part at the end, and returns where it begins. */
static size_t add_part(layout *l, size_t bytes)
{
    const size_t start = l->size;
    l->size += weft_round_up(bytes, WEFT_POOL_PAGE);
    return start;
}

static pair_table add_pair_table(layout *l, size_t item_bytes)
{
    size_t band = 1;
    while (band * band * item_bytes < PAGE_TABLE_SPAN) {
        band++;
    }
    return (pair_table){add_part(l, l->ranks * l->ranks * item_bytes), item_bytes, band};
}

static layout lay_out(void)
{
    layout l = {.ranks = weft_here.local_size, .ring_size = LARGEST_RING};
    const size_t budget = l.ranks <= MOST_WITH_WHOLE_BUDGET ? RINGS_BUDGET : RINGS_BUDGET / 2;
    while (l.ring_size > SMALLEST_RING && l.ring_size * l.ranks > budget) {
        l.ring_size /= 2;
    }
    add_part(&l, (l.ranks + 1) * sizeof(weft_doorbell));
    l.controls = add_pair_table(&l, sizeof(weft_ring_control));
    l.copies = add_pair_table(&l, sizeof(weft_copy_control));
    l.rings = add_pair_table(&l, weft_ring_footprint(l.ring_size));
    l.pages = add_part(&l, l.ranks * PAGES_BYTES);
    l.slots = add_part(&l, weft_slots_bytes());
    l.ipc = add_part(&l, weft_ipc_bytes());
    return l;
}

static void *item_between(const layout *l, const pair_table *table, size_t writer, size_t reader)
{
    const size_t first = writer - writer % table->band;
    const size_t writers = weft_min(table->band, l->ranks - first);
    const size_t index = first * l->ranks + reader * writers + (writer - first);
    return (char *)weft_host.area + table->start + index * table->item_bytes;
}

static weft_ring ring_between(const layout *l, size_t writer, size_t reader)
{
    return (weft_ring){
        .records = item_between(l, &l->rings, writer, reader),
        .control = item_between(l, &l->controls, writer, reader),
        .size = l->ring_size,
    };
}

static weft_doorbell *doorbell_of(size_t rank)
{
    return (weft_doorbell *)weft_host.area + rank;
}

size_t weft_shm_bytes(void)
{
    return lay_out().size;
}

weft_doorbell *weft_shm_heartbeat_doorbell(void)
{
    return doorbell_of(weft_here.local_size);
}

int weft_shm_start(void)
{
    const layout l = lay_out();
    const size_t own = weft_here.local_rank;
    char *area = weft_host.area;
    weft_shm = (weft_shm_state){.socket = -1};
    WEFT_TRY(WEFT_ALLOCATE(weft_shm.channels, l.ranks));
    for (size_t rank = 0; rank < l.ranks; rank++) {
        weft_shm.channels[rank] = (weft_channel){
            .in = ring_between(&l, rank, own),
            .out = ring_between(&l, own, rank),
            .process = {WEFT_OWN_JOB, weft_here.local_members[rank]},
            .doorbell = doorbell_of(rank),
            .pages = area + l.pages + rank * PAGES_BYTES,
            .get_in = item_between(&l, &l.copies, rank, own),
            .get_out = item_between(&l, &l.copies, own, rank),
        };
    }
    weft_slots_start(area + l.slots);
    weft_ipc_start(area + l.ipc);
    weft_shm_identify(&doorbell_of(own)->identity);
    return weft_shm_wakeup_open(doorbell_of(own));
}

void weft_shm_stop(void)
{
    weft_ipc_stop();
    weft_shm_wakeup_close();
    free(weft_shm.channels);
}
