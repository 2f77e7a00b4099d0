/* Reading and writing files from every kind of memory. */
#include "cuda/gpu.h"
#include "io/scratch_files.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    COUNT = 40 * 1000,
    LIMIT_SECONDS = 30,
};

/* Writes from a block, checks the file from the host, and reads into another block. */
static void round_trip(MPI_File file, memory_kind kind, int stride, bool collective)
{
    const size_t bytes = COUNT * sizeof(double) * stride;
    MPI_Datatype type = strided_doubles(COUNT, stride);
    const block out = patterned_block(kind, bytes, rank + kind + stride + 1);
    const block in = patterned_block(kind, bytes, 0);
    OK((collective ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, out.data, 1, type,
                                                                MPI_STATUS_IGNORE));
    char *stored = allocate(COUNT * sizeof(double));
    OK(MPI_File_read_at(file, 0, stored, COUNT, MPI_DOUBLE, MPI_STATUS_IGNORE));
    const char *written = contents(out);
    char *expected = contents(in);
    for (size_t i = 0; i < COUNT * sizeof(double); i += sizeof(double)) {
        EXPECT(memcmp(stored + i, written + i * stride, sizeof(double)) == 0);
        memcpy(expected + i * stride, stored + i, sizeof(double));
    }
    MPI_Request request;
    OK((collective ? MPI_File_iread_at_all : MPI_File_iread_at)(file, 0, in.data, 1, type,
                                                                &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT(memcmp(contents(in), expected, bytes) == 0);
    free_block(in);
    free_block(out);
    MPI_Type_free(&type);
    release_memory();
}

static void files_take_device_buffers(void)
{
    use_device(rank);
    MPI_File file = open_with(WORLD, SCRATCH, 300 * 1000 + 1, 2);
    MPI_Datatype dealt = dealt_out(500, MPI_DOUBLE);
    for (int round = 0; round < 8; round++) {
        note("in round %d", round);
        OK(MPI_File_set_view(file, 0, MPI_DOUBLE, dealt, round & 4 ? "external32" : "native",
                             MPI_INFO_NULL));
        round_trip(file, DEVICE_MEMORY, 1 + round % 2, round & 2);
        round_trip(file, (round + rank) % MEMORY_KINDS, 1 + round % 2, round & 2);
    }
    MPI_Type_free(&dealt);
    OK(MPI_File_close(&file));
}

static void device_data_is_written_outside_mpi(void)
{
    const size_t bytes = COUNT * sizeof(double);
    MPI_File file = open_scratch();
    const block out = patterned_block(DEVICE_MEMORY, bytes, 1);
    const char *written = contents(out);
    char *stored = allocate(size * bytes);
    MPI_Request request;
    OK(MPI_File_iwrite_at(file, rank * bytes, out.data, COUNT, MPI_DOUBLE, &request));
    const time_t limit = time(NULL) + LIMIT_SECONDS;
    while (read_plainly(stored, size * bytes) < (rank + 1) * bytes ||
           memcmp(stored + rank * bytes, written, bytes) != 0) {
        EXPECT(time(NULL) < limit);
        usleep(1000);
    }
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    free_block(out);
    OK(MPI_File_close(&file));
}

void run_cases(void)
{
    make_folder();
    RUN(files_take_device_buffers);
    RUN(device_data_is_written_outside_mpi);
    remove_folder();
}
