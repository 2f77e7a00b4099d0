/* What a program keeps with a communicator: attributes, a handler, a name and hints. */
#include "comm/members.h"

#include <limits.h>
#include <mpi-ext.h>
#include <string.h>

static char deleted[32];    /* the first letter of each value, in order */
static int callback_result; /* what the callbacks return */

static int next_letter(MPI_Comm comm, int key, void *state, void *value, void *copy, int *keep)
{
    char *found;
    MPI_Comm_get_attr(comm, key, &found, keep);
    EXPECT(*keep && found == value && state == deleted);
    *(char **)copy = found + 1;
    return callback_result;
}

static int log_deletion(MPI_Comm comm, int key, void *value, void *state)
{
    char *found;
    int flag;
    MPI_Comm_get_attr(comm, key, &found, &flag);
    EXPECT(flag && found == value);
    strncat(state, value, 1);
    return *found == 'f' ? callback_result : MPI_SUCCESS;
}

static int key_with(MPI_Comm_copy_attr_function *copy)
{
    int key;
    MPI_Comm_create_keyval(copy, log_deletion, &key, deleted);
    return key;
}

static void expect_deleted(const char *letters)
{
    note("having deleted \"%s\"", deleted);
    EXPECT(strcmp(deleted, letters) == 0);
    deleted[0] = '\0';
}

static void attributes_are_copied_by_dup_and_deleted_latest_first(void)
{
    int keys[] = {key_with(next_letter), key_with(MPI_COMM_NULL_COPY_FN), key_with(MPI_DUP_FN)};
    MPI_Comm comm;
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_attr(comm, keys[0], "old");
    MPI_Comm_set_attr(comm, keys[1], "n");
    MPI_Attr_put(comm, keys[2], "d");
    MPI_Comm_set_attr(comm, keys[0], "xy");
    expect_deleted("o");
    MPI_Comm_split(comm, 0, 0, &copy);
    MPI_Comm_free(&copy);
    expect_deleted("");
    MPI_Comm_idup(comm, &copy, &request);
    MPI_Comm_delete_attr(comm, keys[2]);
    expect_deleted("d");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    const int stale = keys[0];
    for (int i = 0; i < 3; i++) {
        MPI_Comm_free_keyval(&keys[i]);
        EXPECT_EQUAL(keys[i], MPI_KEYVAL_INVALID);
    }
    MPI_Comm_free(&copy);
    expect_deleted("yd");
    MPI_Comm_free(&comm);
    expect_deleted("xn");
    EXPECT_ERROR(MPI_Comm_set_attr(WORLD, stale, NULL), MPI_ERR_KEYVAL, "not yet freed");
}

static void a_callback_that_fails_fails_its_call(void)
{
    int keys[] = {key_with(MPI_COMM_DUP_FN), key_with(next_letter)};
    MPI_Comm comm;
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_attr(comm, keys[0], "d");
    MPI_Comm_set_attr(comm, keys[1], "f");
    callback_result = MPI_ERR_IO;
    EXPECT_ERROR(MPI_Comm_dup(comm, &copy), MPI_ERR_IO, "copy callback");
    EXPECT(copy == MPI_COMM_NULL);
    expect_deleted("d");
    callback_result = -5;
    EXPECT_ERROR(MPI_Comm_set_attr(comm, keys[1], "g"), MPI_ERR_OTHER, "returned -5");
    EXPECT_ERROR(MPI_Comm_free(&comm), MPI_ERR_OTHER, "delete callback");
    callback_result = MPI_SUCCESS;
    MPI_Comm_free(&comm);
    expect_deleted("fffd");
    MPI_Comm_free_keyval(&keys[0]);
    MPI_Keyval_free(&keys[1]);
}

static int log_type_deletion(MPI_Datatype type, int key, void *value, void *state)
{
    int flag;
    MPI_Type_get_attr(type, key, &value, &flag);
    strncat(state, value, flag);
    return MPI_SUCCESS;
}

static void datatypes_have_attributes_under_keys_of_their_own(void)
{
    int key;
    MPI_Datatype copy;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, log_type_deletion, &key, deleted);
    MPI_Type_set_attr(MPI_INT, key, "i");
    MPI_Type_dup(MPI_INT, &copy);
    MPI_Type_set_attr(copy, key, "c");
    MPI_Type_free(&copy);
    MPI_Type_delete_attr(MPI_INT, key);
    expect_deleted("ici");
    EXPECT_ERROR(MPI_Comm_set_attr(WORLD, key, NULL), MPI_ERR_KEYVAL, "a communicator");
    EXPECT_ERROR(MPI_Type_set_attr(MPI_INT, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL, "a datatype");
    MPI_Type_free_keyval(&key);
}

static int predefined(int key)
{
    int *value;
    int flag;
    MPI_Comm_get_attr(WORLD, key, &value, &flag);
    EXPECT(flag);
    return *value;
}

static void predefined_attributes_describe_the_job(void)
{
    EXPECT_EQUAL(predefined(MPI_TAG_UB), INT_MAX);
    EXPECT_EQUAL(predefined(MPI_IO), MPI_ANY_SOURCE);
    EXPECT_EQUAL(predefined(MPI_WTIME_IS_GLOBAL), true);
    EXPECT_EQUAL(predefined(MPI_APPNUM), 0);
    EXPECT_EQUAL(predefined(MPI_UNIVERSE_SIZE), size);
    int error_class;
    MPI_Add_error_class(&error_class);
    EXPECT_EQUAL(predefined(MPI_LASTUSEDCODE), error_class);
    MPI_Remove_error_class(error_class);
    EXPECT_EQUAL(predefined(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
    EXPECT_ERROR(MPI_Comm_delete_attr(WORLD, MPI_TAG_UB), MPI_ERR_KEYVAL, "the program has made");
}

static MPI_Comm handled_comm;
static int handled_class;

static void remember(MPI_Comm *comm, int *code, ...)
{
    handled_comm = *comm;
    handled_class = class_of(*code);
}

static void expect_handled(MPI_Comm comm, int error_class)
{
    EXPECT(handled_comm == comm && handled_class == error_class);
    handled_comm = MPI_COMM_NULL;
}

static void a_handler_is_inherited_and_outlives_its_handle(void)
{
    MPI_Errhandler handler;
    MPI_Errhandler found;
    MPI_Comm parent;
    MPI_Comm comm;
    MPI_Comm_create_errhandler(remember, &handler);
    MPI_Errhandler stale = handler;
    MPI_Comm_dup(WORLD, &parent);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_split(parent, 0, 0, &comm);
    MPI_Comm_free(&parent);
    MPI_Comm_get_errhandler(comm, &found);
    EXPECT(found == stale);
    MPI_Errhandler_free(&found);
    EXPECT_ERROR(MPI_Errhandler_free(&stale), MPI_ERR_ERRHANDLER, "not yet freed");

    EXPECT_ERROR(MPI_Cart_create(comm, -1, NULL, NULL, 0, &parent), MPI_ERR_DIMS, "ndims");
    expect_handled(comm, MPI_ERR_DIMS);
    EXPECT_EQUAL(MPI_Comm_call_errhandler(comm, MPI_ERR_IO), MPI_SUCCESS);
    expect_handled(comm, MPI_ERR_IO);
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, rank, 0, comm, &request);
    MPI_Send(&rank, 1, MPI_INT, rank, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_handled(comm, MPI_ERR_TRUNCATE);
    MPI_Comm_free(&comm);
    EXPECT_ERROR(MPI_Comm_set_errhandler(WORLD, stale), MPI_ERR_ERRHANDLER, "not an error handler");
}

static bool has_name(MPI_Comm comm, const char *expected)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(comm, name, &length);
    return strcmp(name, expected) == 0 && length == (int)strlen(name);
}

static void a_name_is_trimmed_and_appears_in_messages(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    EXPECT(has_name(WORLD, "MPI_COMM_WORLD") && has_name(MPI_COMM_NULL, "MPI_COMM_NULL"));
    EXPECT(has_name(comm, ""));
    MPI_Comm_set_name(comm, " ocean  ");
    EXPECT(has_name(comm, " ocean"));
    EXPECT_ERROR(MPI_Send(NULL, 0, MPI_INT, size, 0, comm), MPI_ERR_RANK, "ocean");
    char text[2 * MPI_MAX_OBJECT_NAME] = "";
    MPI_Comm_set_name(comm, memset(text, 'x', sizeof text - 1));
    text[MPI_MAX_OBJECT_NAME - 1] = '\0';
    EXPECT(has_name(comm, text));
    MPI_Comm_free(&comm);
}

static const char *hint(MPI_Comm comm, const char *key)
{
    static char value[MPI_MAX_INFO_VAL];
    MPI_Info info;
    int found;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    MPI_Info_free(&info);
    return found ? value : "absent";
}

static void only_known_hints_are_kept_and_dup_drops_them(void)
{
    MPI_Info info;
    MPI_Comm comm;
    MPI_Comm copy;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Info_set(info, "mpi_assert_exact_length", "perhaps");
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "system,tape");
    MPI_Info_set(info, "colour", "red");
    MPI_Comm_dup_with_info(WORLD, info, &comm);
    EXPECT(strcmp(hint(comm, "mpi_assert_exact_length"), "false") == 0);
    EXPECT(strcmp(hint(comm, "mpi_assert_memory_alloc_kinds"), "absent") == 0);
    EXPECT(strcmp(hint(comm, "colour"), "absent") == 0);
    MPI_Info_delete(info, "mpi_assert_no_any_tag");
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", "mpi,system");
    MPI_Comm_set_info(comm, info);
    EXPECT(strcmp(hint(comm, "mpi_assert_no_any_tag"), "true") == 0);
    EXPECT(strcmp(hint(comm, "mpi_assert_memory_alloc_kinds"), "mpi,system") == 0);
    MPI_Comm_dup(comm, &copy);
    EXPECT(strcmp(hint(copy, "mpi_assert_no_any_tag"), "false") == 0);
    EXPECT(strstr(hint(copy, "mpi_memory_alloc_kinds"), "system,mpi"));
    EXPECT_EQUAL(strstr(hint(copy, "mpi_memory_alloc_kinds"), "cuda:device") != NULL,
                 WEFT_WITH_CUDA);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
    MPI_Info_free(&info);
}

static void the_extensions_say_what_the_build_supports(void)
{
    int supported;
    EXPECT_EQUAL(MPIX_CUDA_AWARE_SUPPORT, WEFT_WITH_CUDA);
    EXPECT_EQUAL(MPIX_Query_cuda_support(), WEFT_WITH_CUDA);
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported);
    EXPECT_EQUAL(supported, WEFT_WITH_CUDA);
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &supported);
    EXPECT(!supported);
    EXPECT_ERROR(MPIX_GPU_query_support(-7, &supported), MPI_ERR_ARG, "gpu_type is -7");
}

static void allocated_memory_is_aligned_and_checked(void)
{
    MPI_Info info;
    char *memory;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    MPI_Alloc_mem(10, info, &memory);
    EXPECT_EQUAL((uintptr_t)memory % 65536, 0);
    EXPECT_ERROR(MPI_Free_mem(memory + 1), MPI_ERR_BASE, "MPI_Alloc_mem");
    EXPECT_EQUAL(MPI_Free_mem(memory), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Alloc_mem(-1, info, &memory), MPI_ERR_SIZE, "size is -1");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "48");
    EXPECT_ERROR(MPI_Alloc_mem(1, info, &memory), MPI_ERR_INFO_VALUE, "power of two");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "2147483648");
    EXPECT_ERROR(MPI_Alloc_mem(1, info, &memory), MPI_ERR_INFO_VALUE, "up to 1073741824");
    MPI_Info_free(&info);
}

void run_cases(void)
{
    return_errors();
    RUN(attributes_are_copied_by_dup_and_deleted_latest_first);
    RUN(a_callback_that_fails_fails_its_call);
    RUN(datatypes_have_attributes_under_keys_of_their_own);
    RUN(predefined_attributes_describe_the_job);
    RUN(a_handler_is_inherited_and_outlives_its_handle);
    RUN(a_name_is_trimmed_and_appears_in_messages);
    RUN(only_known_hints_are_kept_and_dup_drops_them);
    RUN(the_extensions_say_what_the_build_supports);
    RUN(allocated_memory_is_aligned_and_checked);
}
