/* Info objects, added error codes, and what the ABI's calls report. */
#include "support/ranks.h"

#include <string.h>
#include <unistd.h>

enum {
    KEYS = 8
};

static bool has_value(MPI_Info info, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int length = sizeof value;
    int found;
    MPI_Info_get_string(info, key, &length, value, &found);
    return found && strcmp(value, expected) == 0 && length == (int)strlen(expected) + 1;
}

static void keys_stay_in_the_order_of_their_first_setting(void)
{
    char order[KEYS + 1] = ""; /* The keys and the values are single letters. */
    char values[KEYS] = "";
    MPI_Info info;
    MPI_Info_create(&info);
    for (uint64_t round = 0, seed = 8; round < 1000; round++) {
        const char key[2] = {(char)random_between(&seed, 'a', 'a' + KEYS - 1)};
        char *place = strchrnul(order, key[0]);
        if (*place && random_between(&seed, 0, 1)) {
            MPI_Info_delete(info, key);
            memmove(place, place + 1, strlen(place));
        } else {
            *place = key[0];
            values[key[0] - 'a'] = (char)random_between(&seed, 'A', 'Z');
            MPI_Info_set(info, key, (char[2]){values[key[0] - 'a']});
        }
        MPI_Info old = info;
        MPI_Info_dup(old, &info);
        MPI_Info_free(&old);
        int count;
        MPI_Info_get_nkeys(info, &count);
        EXPECT_EQUAL(count, strlen(order));
        for (int n = 0; n < count; n++) {
            char found[MPI_MAX_INFO_KEY];
            MPI_Info_get_nthkey(info, n, found);
            EXPECT(found[0] == order[n] &&
                   has_value(info, found, (char[2]){values[order[n] - 'a']}));
        }
    }
    MPI_Info_free(&info);
}

static void lengths_are_kept_to(void)
{
    MPI_Info info;
    char text[MPI_MAX_INFO_VAL + 2] = "";
    char value[4] = "???";
    int length = 0;
    int found;
    MPI_Info_create(&info);
    memset(text, 'x', sizeof text - 1);
    EXPECT_ERROR(MPI_Info_set(info, "key", text), MPI_ERR_INFO_VALUE, "1025 characters");
    EXPECT_ERROR(MPI_Info_set(info, text, "value"), MPI_ERR_INFO_KEY, "1025 characters");
    EXPECT_ERROR(MPI_Info_set(info, "", "value"), MPI_ERR_INFO_KEY, "0 characters");
    EXPECT_ERROR(MPI_Info_delete(info, "key"), MPI_ERR_INFO_NOKEY, "\"key\"");
    EXPECT_ERROR(MPI_Info_get_nthkey(info, 0, text), MPI_ERR_ARG, "0 keys");
    MPI_Info_set(info, "key", text + 1);
    EXPECT(has_value(info, "key", text + 1));
    MPI_Info_get_string(info, "key", &length, NULL, &found);
    EXPECT_EQUAL(length, MPI_MAX_INFO_VAL + 1);
    MPI_Info_get_valuelen(info, "key", &length, &found);
    EXPECT_EQUAL(length, MPI_MAX_INFO_VAL);
    MPI_Info_get(info, "key", 1, value, &found);
    EXPECT(memcmp(value, "x\0?", sizeof value) == 0);
    EXPECT_ERROR(MPI_Comm_rank((MPI_Comm)info, &found), MPI_ERR_COMM, "not a communicator");
    MPI_Info stale = info;
    MPI_Info_free(&info);
    EXPECT_ERROR(MPI_Info_get_nkeys(stale, &found), MPI_ERR_INFO, "not an info object");
    EXPECT_ERROR(MPI_Info_get_nkeys(info, &found), MPI_ERR_INFO, "MPI_INFO_NULL");
    EXPECT_ERROR(MPI_Info_free(&(MPI_Info){MPI_INFO_ENV}), MPI_ERR_INFO, "predefined");
}

static void the_environment_is_described(void)
{
    MPI_Info info;
    char text[MPI_MAX_INFO_VAL];
    MPI_Info_create_env(3, (char *[]){"ocean", "-d", "7"}, &info);
    EXPECT(has_value(info, "command", "ocean") && has_value(info, "argv", "-d 7"));
    MPI_Info_free(&info);
    EXPECT(has_value(MPI_INFO_ENV, "wdir", getcwd(text, sizeof text) ? text : ""));
    gethostname(text, sizeof text);
    EXPECT(has_value(MPI_INFO_ENV, "host", text));
}

static void the_abi_is_described_and_cannot_be_changed(void)
{
    MPI_Info info;
    MPI_Abi_get_info(&info);
    EXPECT(has_value(info, "mpi_count_size", "8"));
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    EXPECT(has_value(info, "mpi_integer_size", "4"));
    EXPECT(has_value(info, "mpi_real8_supported", "true"));
    EXPECT_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI, "set already");
    MPI_Info_free(&info);
    int truths[] = {7, 7};
    int is_set;
    MPI_Abi_get_fortran_booleans(sizeof(int), &truths[0], &truths[1], &is_set);
    int either = truths[1];
    MPI_Reduce_local(&truths[0], &either, 1, MPI_LOGICAL, MPI_LOR);
    EXPECT(is_set && either == truths[0] && truths[1] == 0);
    EXPECT_ERROR(MPI_Abi_set_fortran_booleans(3, truths, truths), MPI_ERR_ARG, "logical_size is 3");
}

static void added_errors_are_removed_in_reverse(void)
{
    int error_class;
    int code;
    int length;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Add_error_class(&error_class);
    MPI_Add_error_code(error_class, &code);
    EXPECT(error_class > MPI_ERR_LASTCODE && class_of(code) == error_class);
    MPI_Error_string(code, text, &length);
    EXPECT_EQUAL(length, 0);
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "the tide is out");
    MPI_Error_string(code, text, &length);
    EXPECT(strcmp(text, "the tide is out") == 0);
    EXPECT_ERROR(MPI_Add_error_string(MPI_ERR_IO, "mine"), MPI_ERR_ARG, "has added");
    EXPECT_ERROR(MPI_Add_error_code(code, &length), MPI_ERR_ARG, "errorclass is");
    EXPECT_ERROR(MPI_Remove_error_class(error_class), MPI_ERR_ARG, "MPI_Remove_error_code");
    EXPECT_ERROR(MPI_Remove_error_code(code), MPI_ERR_ARG, "MPI_Remove_error_string");
    EXPECT_ERROR(MPI_Remove_error_code(error_class), MPI_ERR_ARG, "MPI_Add_error_code");
    MPI_Remove_error_string(code);
    MPI_Remove_error_code(code);
    EXPECT_EQUAL(MPI_Remove_error_class(error_class), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Error_class(code, &length), MPI_ERR_ARG, "errorcode is");
}

void run_cases(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    RUN(keys_stay_in_the_order_of_their_first_setting);
    RUN(lengths_are_kept_to);
    RUN(the_environment_is_described);
    RUN(the_abi_is_described_and_cannot_be_changed);
    RUN(added_errors_are_removed_in_reverse);
}
