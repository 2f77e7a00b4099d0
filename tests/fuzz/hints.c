/* Mutated port names and info values. No call here connects to anything. */
#include "fuzz/mutations.h"
#include "support/length.h"
#include "support/ranks.h"

#include <unistd.h>

static uint64_t seed = 3;

static void only_an_open_port_can_be_closed(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    for (int round = 0; round < quick_or_long(3000, 300000); round++) {
        char text[MUTATED_ROOM];
        mutate(&seed, (const char *[]){port, NULL}, text);
        const int error = MPI_Close_port(text);
        if (error) {
            EXPECT_EQUAL(class_of(error), MPI_ERR_PORT);
        } else {
            EXPECT_EQUAL(class_of(MPI_Close_port(port)), MPI_ERR_PORT);
            EXPECT_EQUAL(MPI_Open_port(MPI_INFO_NULL, port), MPI_SUCCESS);
        }
    }
    EXPECT_EQUAL(MPI_Close_port(port), MPI_SUCCESS);
}

static void use_in_file(MPI_Info info, MPI_File file)
{
    char out[100];
    char in[sizeof out];
    const uint64_t pattern = random_next(&seed);
    fill_pattern(out, sizeof out, pattern);
    EXPECT_EQUAL(MPI_File_set_info(file, info), MPI_SUCCESS);
    MPI_File_write_at_all(file, 0, out, sizeof out, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, in, sizeof in, MPI_BYTE, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(in, sizeof in, pattern));
}

static void use_elsewhere(MPI_Info info)
{
    void *memory;
    const int error = MPI_Alloc_mem(8, info, &memory);
    EXPECT(error ? class_of(error) == MPI_ERR_INFO_VALUE || class_of(error) == MPI_ERR_NO_MEM
                 : MPI_Free_mem(memory) == MPI_SUCCESS);
    MPI_Comm comm;
    EXPECT_EQUAL(MPI_Comm_split_type(MPI_COMM_SELF, MPI_COMM_TYPE_HW_GUIDED, 0, info, &comm),
                 MPI_SUCCESS);
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_free(&comm);
    }
    MPI_Session session;
    EXPECT_EQUAL(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_SUCCESS);
    MPI_Session_finalize(&session);
}

static void a_hint_is_used_ignored_or_refused(void)
{
    static const char *const keys[] = {"cb_buffer_size",         "cb_nodes",
                                       "collective_buffering",   "mpi_minimum_memory_alignment",
                                       "mpi_memory_alloc_kinds", "mpi_assert_memory_alloc_kinds",
                                       "mpi_hw_resource_type",   NULL};
    static const char *const samples[] = {
        "64", "4611686018427387904", "true", "mpi,cuda:device,system", "hwloc://Core", NULL};
    char path[64];
    snprintf(path, sizeof path, "hints.%d", getpid());
    MPI_File file;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  info, &file);
    for (int round = 0; round < quick_or_long(3000, 300000); round++) {
        char text[MUTATED_ROOM];
        const char *key = pick_text(&seed, keys);
        mutate(&seed, samples, text);
        note("%s is \"%.100s\"", key, text);
        MPI_Info_set(info, key, *text ? text : "?");
        use_in_file(info, file);
        use_elsewhere(info);
    }
    MPI_File_close(&file);
    MPI_Info_free(&info);
}

void run_cases(void)
{
    RUN(only_an_open_port_can_be_closed);
    RUN(a_hint_is_used_ignored_or_refused);
}
