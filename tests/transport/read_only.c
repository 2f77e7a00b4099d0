/* Every kind of call takes its data from read-only memory, which RDMA cannot register. */
#include "support/ranks.h"

#include <string.h>
#include <sys/mman.h>

enum {
    LONGEST = 600000,
    PARTITIONS = 4,
};

/* On both sides of the lengths at which Weft or UCX changes its protocol. */
static const int lengths[] = {8, 120, 400, 3000, 12000, 70000, LONGEST};

static const char *constant;
static char *copy;
static int next;
static int previous;

static void expect_copy(int length)
{
    EXPECT(memcmp(copy, constant, length) == 0);
    memset(copy, 0, length);
}

static void for_each_length(void (*move)(int length))
{
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        note("%d bytes", lengths[i]);
        move(lengths[i]);
    }
}

static void finish_send(MPI_Request *send, int length)
{
    MPI_Recv(copy, length, MPI_BYTE, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(send, MPI_STATUS_IGNORE);
    expect_copy(length);
}

static void send_in_each_mode(int length)
{
    MPI_Request send;
    MPI_Isend(constant, length, MPI_BYTE, next, 0, MPI_COMM_WORLD, &send);
    finish_send(&send, length);
    MPI_Issend(constant, length, MPI_BYTE, next, 0, MPI_COMM_WORLD, &send);
    finish_send(&send, length);
    MPI_Send_init(constant, length, MPI_BYTE, next, 0, MPI_COMM_WORLD, &send);
    MPI_Start(&send);
    finish_send(&send, length);
    MPI_Request_free(&send);
}

static void send_to_gaps(int length)
{
    MPI_Datatype every_other;
    MPI_Type_vector(length, 1, 2, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    char *spread = allocate(2 * (size_t)length);
    MPI_Sendrecv(constant, length, MPI_BYTE, next, 0, spread, 1, every_other, previous, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (size_t i = 0; i < (size_t)length; i++) {
        copy[i] = spread[2 * i];
    }
    expect_copy(length);
    MPI_Type_free(&every_other);
}

static void send_partitions(int length)
{
    MPI_Request both[2];
    MPI_Psend_init(constant, PARTITIONS, length / PARTITIONS, MPI_BYTE, next, 0, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &both[0]);
    MPI_Precv_init(copy, PARTITIONS, length / PARTITIONS, MPI_BYTE, previous, 0, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &both[1]);
    MPI_Startall(2, both);
    MPI_Pready_range(0, PARTITIONS - 1, both[0]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    expect_copy(length);
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
}

static void give_to_collectives(int length)
{
    MPI_Bcast(rank == 0 ? (void *)constant : copy, length, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank > 0) {
        expect_copy(length);
    }
    MPI_Allreduce(constant, copy, length, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    expect_copy(length);

    const int block = length / size;
    MPI_Alltoall(constant, block, MPI_BYTE, copy, block, MPI_BYTE, MPI_COMM_WORLD);
    for (size_t from = 0; from < (size_t)size; from++) {
        EXPECT(memcmp(copy + from * block, constant + (size_t)rank * block, block) == 0);
    }
    memset(copy, 0, length);
}

static MPI_Win window;

static void put_and_accumulate(int length)
{
    MPI_Win_fence(0, window);
    MPI_Put(constant, length, MPI_BYTE, next, 0, length, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    expect_copy(length);
    MPI_Win_fence(0, window);
    MPI_Accumulate(constant, length, MPI_BYTE, next, 0, length, MPI_BYTE, MPI_BOR, window);
    MPI_Win_fence(0, window);
    expect_copy(length);
}

static void get(int length)
{
    MPI_Win_fence(0, window);
    MPI_Get(copy, length, MPI_BYTE, next, 0, length, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    expect_copy(length);
}

static void messages(void)
{
    for_each_length(send_in_each_mode);
    for_each_length(send_to_gaps);
}

static void partitions(void)
{
    for_each_length(send_partitions);
}

static void collectives(void)
{
    for_each_length(give_to_collectives);
}

static void puts_and_accumulates(void)
{
    MPI_Win_create(copy, LONGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for_each_length(put_and_accumulate);
    MPI_Win_free(&window);
}

static void a_read_only_window(void)
{
    MPI_Win_create((void *)constant, LONGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for_each_length(get);
    MPI_Win_free(&window);
}

static char *map_pages(void)
{
    char *pages = mmap(NULL, LONGEST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED);
    return pages;
}

void run_cases(void)
{
    char *pages = map_pages();
    fill_pattern(pages, LONGEST, 1);
    EXPECT_EQUAL(mprotect(pages, LONGEST, PROT_READ), 0);
    constant = pages;
    copy = map_pages();
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    RUN(messages);
    RUN(partitions);
    RUN(collectives);
    RUN(puts_and_accumulates);
    RUN(a_read_only_window);
}
