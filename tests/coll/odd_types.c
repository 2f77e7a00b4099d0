/* Datatypes that have gone wrong for users elsewhere, in each kind of call that moves data. */
#include "coll/arena.h"
#include "coll/memory.h"

#include <string.h>

enum {
    MOST_FIELDS = 3,
    MARGIN = 16,
};

/* An element is some ints at these distances in bytes. */
typedef struct {
    int fields;
    MPI_Aint places[MOST_FIELDS];
    MPI_Aint extent;
} element_map;

typedef enum {
    COLUMNS, /* a shrunk extent, so that the elements interleave */
    NEGATIVE_STRIDE,
    NEGATIVE_EXTENT,
    FAR_FROM_ITS_ADDRESS,
    UNALIGNED,
    EMPTY,
    ODDITIES,
} oddity;

typedef enum {
    BUFFERED,
    PERSISTENT_MESSAGE,
    REPLACE,
    BCAST,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLTOALL,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN,
    CALLS,
} call_kind;

/* Room for a block from each rank, and what it should hold. */
typedef struct {
    size_t bytes;
    char *memory;
    char *image;
    MPI_Aint origin; /* of the first element, in either */
} array;

static element_map map;
static MPI_Datatype type;
static MPI_Op sum;
static int count; /* elements in a block */
static int root;

static element_map map_of(oddity odd)
{
    const MPI_Aint row = (MPI_Aint)sizeof(int) * count * size;
    const element_map maps[ODDITIES] = {
        [COLUMNS] = {3, {0, row, 2 * row}, 4},
        [NEGATIVE_STRIDE] = {3, {0, -4, -8}, 12},
        [NEGATIVE_EXTENT] = {2, {0, 8}, -16},
        [FAR_FROM_ITS_ADDRESS] = {2, {1 << 30, (1 << 30) + 4}, 8},
        [UNALIGNED] = {1, {0}, 6},
        [EMPTY] = {0},
    };
    return maps[odd];
}

static void make_type(void)
{
    MPI_Datatype fields;
    MPI_Type_create_hindexed_block(map.fields, 1, map.places, MPI_INT, &fields);
    MPI_Type_create_resized(fields, 0, map.extent, &type);
    MPI_Type_free(&fields);
    MPI_Type_commit(&type);
}

static MPI_Aint place_of(int element, int field)
{
    return element * map.extent + map.places[field];
}

static void add(void *in, void *inout, int *length, MPI_Datatype *given)
{
    EXPECT(*given == type);
    for (int element = 0; element < *length; element++) {
        for (int field = 0; field < map.fields; field++) {
            unsigned left;
            unsigned right;
            memcpy(&left, (char *)in + place_of(element, field), sizeof left);
            memcpy(&right, (char *)inout + place_of(element, field), sizeof right);
            right += left;
            memcpy((char *)inout + place_of(element, field), &right, sizeof right);
        }
    }
}

/* Writes in the image the sum of what ranks [first, end) give as their element `given`. */
static void draw(array *a, int element, int first, int end, int given)
{
    for (int field = 0; field < map.fields; field++) {
        unsigned value = 0;
        for (int from = first; from < end; from++) {
            value += (from + 1U) * 1000003U * (given * MOST_FIELDS + field + 1U);
        }
        memcpy(a->image + (a->origin + place_of(element, field)), &value, sizeof value);
    }
}

static array new_array(bool filled)
{
    MPI_Aint low = map.places[0];
    MPI_Aint high = low;
    for (int i = 0; i < 2 * map.fields; i++) {
        const MPI_Aint place = place_of(i % 2 * (count * size - 1), i / 2);
        low = place < low ? place : low;
        high = place > high ? place : high;
    }
    array a = {.bytes = high - low + 2 * (MPI_Aint)MARGIN, .origin = MARGIN - low};
    a.memory = new_buffer(a.bytes);
    a.image = memset(allocate(a.bytes), 'g', a.bytes);
    for (int element = 0; filled && element < count * size; element++) {
        draw(&a, element, rank, rank + 1, element);
    }
    copy_buffer(a.memory, a.image, a.bytes);
    return a;
}

static void *address_of(const array *a)
{
    return (void *)((intptr_t)a->memory + a->origin);
}

static void expect_image(const array *a)
{
    char *held = allocate(a->bytes);
    copy_buffer(held, a->memory, a->bytes);
    EXPECT(memcmp(held, a->image, a->bytes) == 0);
}

static void pass_message(call_kind which, const void *out, void *in, MPI_Comm comm)
{
    const int next = (rank + 1) % size;
    const int previous = (rank + size - 1) % size;
    MPI_Request requests[2];
    MPI_Message message;
    if (which == BUFFERED) {
        MPI_Bsend(out, count, type, next, 0, comm);
        MPI_Mprobe(previous, 0, comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, count, type, &message, MPI_STATUS_IGNORE);
    } else if (which == PERSISTENT_MESSAGE) {
        MPI_Recv_init(in, count * size, type, previous, 0, comm, &requests[0]);
        MPI_Ssend_init(out, count, type, next, 0, comm, &requests[1]);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    } else {
        MPI_Sendrecv_replace(in, count, type, next, 0, previous, 0, comm, MPI_STATUS_IGNORE);
    }
}

static int call(call_kind which, form *f, const void *out, void *in, MPI_Comm comm)
{
    switch (which) {
    case BCAST:
        return CALL_AS(f, , Bcast, bcast, in, count, type, root, comm);
    case GATHER:
        return CALL_AS(f, , Gather, gather, out, count, type, in, count, type, root, comm);
    case SCATTER:
        return CALL_AS(f, , Scatter, scatter, out, count, type, in, count, type, root, comm);
    case ALLGATHER:
        return CALL_AS(f, , Allgather, allgather, out, count, type, in, count, type, comm);
    case ALLTOALL:
        return CALL_AS(f, , Alltoall, alltoall, out, count, type, in, count, type, comm);
    case REDUCE:
        return CALL_AS(f, , Reduce, reduce, out, in, count, type, sum, root, comm);
    case ALLREDUCE:
        return CALL_AS(f, , Allreduce, allreduce, out, in, count, type, sum, comm);
    case REDUCE_SCATTER:
        return CALL_AS(f, , Reduce_scatter_block, reduce_scatter_block, out, in, count, type, sum,
                       comm);
    case SCAN:
        return CALL_AS(f, , Scan, scan, out, in, count, type, sum, comm);
    default:
        return CALL_AS(f, , Exscan, exscan, out, in, count, type, sum, comm);
    }
}

static void draw_result(call_kind which, array *in)
{
    const bool from_each = which == GATHER || which == ALLGATHER || which == ALLTOALL;
    const bool own_share = which == SCATTER || which == ALLTOALL || which == REDUCE_SCATTER;
    if (((which == GATHER || which == REDUCE) && rank != root) || (which == EXSCAN && rank == 0)) {
        return;
    }
    for (int element = 0; element < count * (from_each ? size : 1); element++) {
        const int given = element % count + (own_share ? rank * count : 0);
        if (which >= REDUCE) {
            draw(in, element, 0, which < SCAN ? size : rank + (which == SCAN), given);
        } else if (from_each) {
            draw(in, element, element / count, element / count + 1, given);
        } else {
            const int from = which < BCAST ? (rank + size - 1) % size : root;
            draw(in, element, from, from + 1, given);
        }
    }
}

/* The communicator is freed while the call may still be under way. */
static void check_one(call_kind which, mode m, bool in_place)
{
    array out = new_array(true);
    array in = new_array(in_place || which == REPLACE || which == BCAST);
    form f = {.mode = which < BCAST ? BLOCKING : m, .request = MPI_REQUEST_NULL};
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (which < BCAST) {
        pass_message(which, address_of(&out), address_of(&in), comm);
    } else {
        call(which, &f, in_place ? MPI_IN_PLACE : address_of(&out), address_of(&in), comm);
    }
    MPI_Comm_free(&comm);
    complete(&f);
    free_form(&f);
    draw_result(which, &in);
    expect_image(&in);
    expect_image(&out);
    release_buffers();
}

static void the_elements_arrive_and_the_gaps_are_untouched(void)
{
    const int counts[] = {1, 300, 6000};
    uint64_t seed = size;
    MPI_Op_create(add, true, &sum);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int round = 0; round < 3 * ODDITIES; round++) {
        count = counts[round % 3];
        map = map_of(round / 3);
        make_type();
        for (call_kind which = 0; which < CALLS; which++) {
            const mode m = (mode)random_between(&seed, BLOCKING, PERSISTENT);
            const bool in_place = (which == ALLTOALL || which == ALLREDUCE || which >= SCAN) &&
                                  random_between(&seed, 0, 1);
            root = (int)random_between(&seed, 0, size - 1);
            note("with %d of oddity %d in call %d, mode %d, in place %d", count, round / 3, which,
                 m, in_place);
            check_one(which, m, in_place);
        }
        MPI_Type_free(&type);
    }
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    MPI_Op_free(&sum);
}

void run_cases(void)
{
    RUN(the_elements_arrive_and_the_gaps_are_untouched);
}
