/* The values that reach a program other than as a plain argument or result, and that differ between
 * the ABIs. It is written to the standard, and so is right with either mpi.h. */
#include "support/ranks.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static void the_version_is_as_the_abis_users_expect(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    EXPECT(strstr(version, "Weft") && length == (int)strlen(version));
    MPI_Info sizes;
    MPI_Abi_get_info(&sizes);
    EXPECT(sizes != MPI_INFO_NULL);
    MPI_Info_free(&sizes);
#ifdef MPICH
    int major;
    int minor;
    MPI_Abi_get_version(&major, &minor);
    EXPECT(major == -1 && minor == -1);
    EXPECT(strstr(version, "MPICH Version:\t") == version);
#endif
}

/* Room for a string, and after it what must not change. */
static char *guarded(size_t room)
{
    return memset(allocate(room + 1024), '#', room + 1024);
}

static bool stays_within(const char *text, size_t room)
{
    size_t untouched = 0;
    while (untouched < 1024 && text[room + untouched] == '#') {
        untouched++;
    }
    return strnlen(text, room) < room && untouched == 1024;
}

static void strings_stay_within_the_callers_buffers(void)
{
    int length;
    char *host = guarded(MPI_MAX_PROCESSOR_NAME);
    MPI_Get_processor_name(host, &length);
    EXPECT(stays_within(host, MPI_MAX_PROCESSOR_NAME) && length == (int)strlen(host));

    char *port = guarded(MPI_MAX_PORT_NAME);
    MPI_Open_port(MPI_INFO_NULL, port);
    EXPECT(stays_within(port, MPI_MAX_PORT_NAME));
    char service[32];
    sprintf(service, "translated-%d", rank);
    MPI_Publish_name(service, MPI_INFO_NULL, port);
    char *found = guarded(MPI_MAX_PORT_NAME);
    MPI_Lookup_name(service, MPI_INFO_NULL, found);
    EXPECT(stays_within(found, MPI_MAX_PORT_NAME) && strcmp(found, port) == 0);
    MPI_Unpublish_name(service, MPI_INFO_NULL, port);
    MPI_Close_port(port);

    MPI_Info info;
    MPI_Info_create(&info);
    char *longest = guarded(MPI_MAX_INFO_KEY);
    longest[MPI_MAX_INFO_KEY - 1] = '\0';
    MPI_Info_set(info, longest, "value");
    char *key = guarded(MPI_MAX_INFO_KEY);
    MPI_Info_get_nthkey(info, 0, key);
    EXPECT(stays_within(key, MPI_MAX_INFO_KEY) && strcmp(key, longest) == 0);
    MPI_Info_free(&info);
}

static void special_ranks_come_back_in_results_and_arrays(void)
{
    MPI_Comm line;
    int before;
    int after;
    MPI_Cart_create(WORLD, 1, &size, &(int){0}, 0, &line);
    MPI_Cart_shift(line, 0, 1, &before, &after);
    EXPECT_EQUAL(before, rank > 0 ? rank - 1 : MPI_PROC_NULL);
    EXPECT_EQUAL(after, rank < size - 1 ? rank + 1 : MPI_PROC_NULL);
    MPI_Comm_free(&line);

    MPI_Group all;
    MPI_Group last;
    int ranks[3];
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &(int){size - 1}, &last);
    MPI_Group_translate_ranks(all, 3, (int[]){MPI_PROC_NULL, 0, size - 1}, last, ranks);
    EXPECT(ranks[0] == MPI_PROC_NULL && ranks[1] == MPI_UNDEFINED && ranks[2] == 0);
    MPI_Group_free(&all);
    MPI_Group_free(&last);

    MPI_Status status = {.MPI_ERROR = 77};
    MPI_Recv(NULL, 0, MPI_INT, MPI_PROC_NULL, 5, WORLD, &status);
    EXPECT(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
    EXPECT_EQUAL(status.MPI_ERROR, 77);
}

static void a_status_holds_a_count_beyond_32_bits(void)
{
    MPI_Status status = {0};
    MPI_Count count;
    int cancelled;
    MPI_Status_set_elements_c(&status, MPI_DOUBLE, (MPI_Count)5 << 33 | 3);
    MPI_Status_set_cancelled(&status, 1);
    MPI_Get_count_c(&status, MPI_DOUBLE, &count);
    MPI_Test_cancelled(&status, &cancelled);
    EXPECT(count == ((MPI_Count)5 << 33 | 3) && cancelled);
}

static int window_attribute(MPI_Win window, int key)
{
    int *value;
    int found;
    MPI_Win_get_attr(window, key, &value, &found);
    EXPECT(found);
    return *value;
}

static int world_attribute(int key)
{
    int *value;
    int found;
    MPI_Comm_get_attr(WORLD, key, &value, &found);
    EXPECT(found);
    return *value;
}

static void predefined_attributes_have_this_abis_constants(void)
{
    EXPECT_EQUAL(world_attribute(MPI_IO), MPI_ANY_SOURCE);
    EXPECT(world_attribute(MPI_TAG_UB) >= 32767);
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    EXPECT_EQUAL(window_attribute(window, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_DYNAMIC);
    EXPECT_EQUAL(window_attribute(window, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    MPI_Win_free(&window);
}

static void a_distributed_array_decodes_as_it_was_made(void)
{
    enum {
        INTEGERS = 12
    };
    /* 19 is a length in MPICH's ABI, and the default in the standard one. */
    const int given[] = {size,
                         rank,
                         2,
                         100,
                         100,
                         MPI_DISTRIBUTE_CYCLIC,
                         MPI_DISTRIBUTE_BLOCK,
                         19,
                         MPI_DISTRIBUTE_DFLT_DARG,
                         1,
                         size,
                         MPI_ORDER_FORTRAN};
    MPI_Datatype array;
    MPI_Type_create_darray(size, rank, 2, &given[3], &given[5], &given[7], &given[9], given[11],
                           MPI_DOUBLE_INT, &array);
    int integers[INTEGERS];
    int counts[3];
    int combiner;
    MPI_Datatype element;
    MPI_Type_get_envelope(array, &counts[0], &counts[1], &counts[2], &combiner);
    MPI_Type_get_contents(array, INTEGERS, 0, 1, integers, NULL, &element);
    EXPECT(combiner == MPI_COMBINER_DARRAY && element == MPI_DOUBLE_INT);
    EXPECT(memcmp(integers, given, sizeof given) == 0);
    MPI_Type_free(&array);
}

static int handled_class;
static MPI_Comm handled_comm;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type.
static void remember(MPI_Comm *comm, int *code, ...)
{
    handled_comm = *comm;
    handled_class = class_of(*code);
}

static void errors_reach_handlers_and_statuses_in_this_abis_numbers(void)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_create_errhandler(remember, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);

    char words[32];
    sprintf(words, "dest is %d", MPI_ANY_SOURCE);
    EXPECT_ERROR(MPI_Send(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm), MPI_ERR_RANK, words);
    EXPECT(handled_comm == comm && handled_class == MPI_ERR_RANK);

    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&(int){0}, 1, MPI_INT, 0, 0, comm, &requests[0]);
    MPI_Isend((int[]){1, 2}, 2, MPI_INT, 0, 0, comm, &requests[1]);
    EXPECT_EQUAL(class_of(MPI_Waitall(2, requests, statuses)), MPI_ERR_IN_STATUS);
    EXPECT_EQUAL(class_of(statuses[0].MPI_ERROR), MPI_ERR_TRUNCATE);
    EXPECT_EQUAL(statuses[1].MPI_ERROR, MPI_SUCCESS);

    int added;
    int code;
    MPI_Add_error_class(&added);
    MPI_Add_error_code(added, &code);
    EXPECT(added > MPI_ERR_LASTCODE && world_attribute(MPI_LASTUSEDCODE) >= added);
    MPI_Comm_call_errhandler(comm, code);
    EXPECT_EQUAL(handled_class, added);
    MPI_Comm_free(&comm);
}

static void long_arrays_of_requests_are_translated(void)
{
    enum {
        COUNT = 1001
    };
    MPI_Request requests[2 * COUNT];
    MPI_Status statuses[2 * COUNT];
    for (int tag = 0; tag < COUNT; tag++) {
        MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &requests[tag]);
        MPI_Isend(NULL, 0, MPI_INT, (rank + 1) % size, tag, WORLD, &requests[COUNT + tag]);
    }
    MPI_Waitall(2 * COUNT, requests, statuses);
    for (int tag = 0; tag < COUNT; tag++) {
        EXPECT(requests[tag] == MPI_REQUEST_NULL && requests[COUNT + tag] == MPI_REQUEST_NULL);
        EXPECT(statuses[tag].MPI_TAG == tag &&
               statuses[tag].MPI_SOURCE == (rank + size - 1) % size);
    }
}

static void a_buffer_with_this_abis_overhead_is_enough(void)
{
    enum {
        MESSAGES = 5,
        BYTES = 300 * 1000, /* too long to leave before its receive is posted */
    };
    int room = MESSAGES * (BYTES + MPI_BSEND_OVERHEAD);
    void *buffer = allocate(room);
    char *data = memset(allocate(BYTES), 1, BYTES);
    MPI_Buffer_attach(buffer, room);
    for (int message = 0; message < MESSAGES; message++) {
        MPI_Bsend(data, BYTES, MPI_CHAR, rank, 0, WORLD);
    }
    for (int message = 0; message < MESSAGES; message++) {
        MPI_Recv(data, BYTES, MPI_CHAR, rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Buffer_detach(&buffer, &room);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Buffer_detach(&buffer, &room);
    EXPECT(buffer == MPI_BUFFER_AUTOMATIC);
}

#ifdef MPIX_COMM_TYPE_NEIGHBORHOOD
/* The size of this rank's part, or 0 if it has none. The keys turn the ranks' order round. */
static int neighbors_in(int type, const char *folder, int *own_rank)
{
    MPI_Info hints;
    MPI_Comm part;
    int count = 0;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "nbhd_common_dirname", folder);
    MPI_Comm_split_type(WORLD, type, -rank, hints, &part);
    MPI_Info_free(&hints);
    if (part != MPI_COMM_NULL) {
        MPI_Comm_size(part, &count);
        MPI_Comm_rank(part, own_rank);
        MPI_Comm_free(&part);
    }
    return count;
}

static void a_neighborhood_is_the_ranks_that_share_a_folder(void)
{
    const int type = MPIX_COMM_TYPE_NEIGHBORHOOD;
    const char *const folders[] = {"shared", "private", "./shared/"};
    int own_rank;
    mkdir(folders[rank], 0700);
    EXPECT_EQUAL(neighbors_in(type, folders[rank], &own_rank), rank == 1 ? 1 : 2);
    EXPECT_EQUAL(own_rank, rank == 0);
    EXPECT_EQUAL(neighbors_in(type, rank == 2 ? "absent" : "shared", &own_rank), rank == 2 ? 0 : 2);
    EXPECT_EQUAL(neighbors_in(rank == 0 ? MPI_UNDEFINED : type, ".", &own_rank), rank == 0 ? 0 : 2);
    MPI_Barrier(WORLD);
    EXPECT(rank == 2 || rmdir(folders[rank]) == 0);
}
#endif

void run_cases(void)
{
    RUN(the_version_is_as_the_abis_users_expect);
    RUN(strings_stay_within_the_callers_buffers);
    RUN(special_ranks_come_back_in_results_and_arrays);
    RUN(a_status_holds_a_count_beyond_32_bits);
    RUN(predefined_attributes_have_this_abis_constants);
    RUN(a_distributed_array_decodes_as_it_was_made);
    RUN(errors_reach_handlers_and_statuses_in_this_abis_numbers);
    RUN(long_arrays_of_requests_are_translated);
    RUN(a_buffer_with_this_abis_overhead_is_enough);
#ifdef MPIX_COMM_TYPE_NEIGHBORHOOD
    RUN(a_neighborhood_is_the_ranks_that_share_a_folder);
#endif
}
