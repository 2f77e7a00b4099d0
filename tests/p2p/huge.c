/* A message of more than 4 GiB, between two ranks. The sender repeats one block, and the receiver's
 * buffer is one block mapped many times, so neither needs the memory. */
#include "support/ranks.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    BLOCK = 1 << 22,
    BLOCKS = 1025,
    TAIL = 12345,
};

static void send_repeats(void)
{
    char *block = allocate(BLOCK + TAIL);
    fill_pattern(block, BLOCK, 1);
    fill_pattern(block + BLOCK, TAIL, 2);
    MPI_Datatype repeats;
    MPI_Datatype all;
    MPI_Type_vector_c(BLOCKS, BLOCK, 0, MPI_BYTE, &repeats);
    MPI_Type_create_struct_c(2, (MPI_Count[]){1, TAIL}, (MPI_Count[]){0, BLOCK},
                             (MPI_Datatype[]){repeats, MPI_BYTE}, &all);
    MPI_Type_commit(&all);
    int narrow;
    MPI_Type_size(all, &narrow);
    EXPECT_EQUAL(narrow, MPI_UNDEFINED);
    MPI_Send(block, 1, all, 1, 0, MPI_COMM_WORLD);
    MPI_Type_free(&repeats);
    MPI_Type_free(&all);
}

static void receive_repeats(void)
{
    const MPI_Count length = (MPI_Count)BLOCKS * BLOCK + TAIL;
    const int block = memfd_create("block", 0);
    char *in = mmap(NULL, length, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(in != MAP_FAILED && ftruncate(block, BLOCK) == 0);
    for (size_t i = 0; i < BLOCKS - 1; i++) {
        EXPECT(mmap(in + i * BLOCK, BLOCK, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_FIXED | MAP_POPULATE, block, 0) != MAP_FAILED);
    }
    MPI_Status status;
    MPI_Count count;
    MPI_Recv_c(in, length, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count_c(&status, MPI_BYTE, &count);
    EXPECT_EQUAL(count, length);
    EXPECT_EQUAL(count_of(&status, MPI_BYTE), MPI_UNDEFINED);
    EXPECT(has_pattern(in, BLOCK, 1) && has_pattern(in + length - TAIL - BLOCK, BLOCK, 1));
    EXPECT(has_pattern(in + length - TAIL, TAIL, 2));
    munmap(in, length);
    close(block);
}

static void a_message_past_4_gib_arrives(void)
{
    if (rank == 0) {
        send_repeats();
    } else if (rank == 1) {
        receive_repeats();
    }
}

void run_cases(void)
{
    RUN(a_message_past_4_gib_arrives);
}
