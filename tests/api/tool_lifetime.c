/* The tools interface before MPI_Init and after MPI_Finalize, and its descriptions of itself. It
 * runs with WEFT_EAGER_LIMIT=3K and WEFT_STORES=Streaming. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define MUST(call) EXPECT((call) == MPI_SUCCESS)

enum {
    ROOM = 4096
};

static void expect(bool holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\n", __FILE__, line, text);
        exit(EXIT_FAILURE);
    }
}

static MPI_T_cvar_handle cvar_named(const char *name)
{
    int index;
    int count;
    MPI_T_cvar_handle handle;
    MUST(MPI_T_cvar_get_index(name, &index));
    MUST(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    EXPECT(count <= ROOM);
    return handle;
}

static unsigned long long number_in(const char *name)
{
    unsigned long long number;
    MUST(MPI_T_cvar_read(cvar_named(name), &number));
    return number;
}

static bool has_text(const char *name, const char *expected)
{
    char text[ROOM];
    MUST(MPI_T_cvar_read(cvar_named(name), text));
    return strcmp(text, expected) == 0;
}

static void it_is_open_until_the_last_finalize(void)
{
    int count;
    int provided;
    EXPECT(MPI_T_cvar_get_num(&count) == MPI_T_ERR_NOT_INITIALIZED);
    EXPECT(MPI_T_init_thread(-5, &provided) == MPI_T_ERR_INVALID);
    MUST(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    MUST(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    MPI_T_cvar_handle left_over = cvar_named("WEFT_STORES");
    MUST(MPI_T_finalize());
    MUST(MPI_T_cvar_get_num(&count));
    MUST(MPI_T_finalize());
    EXPECT(MPI_T_finalize() == MPI_T_ERR_NOT_INITIALIZED);
    MUST(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    EXPECT(provided == MPI_THREAD_MULTIPLE);
    EXPECT(MPI_T_cvar_handle_free(&left_over) == MPI_T_ERR_INVALID_HANDLE);
}

static void its_errors_have_classes_and_texts(void)
{
    for (int code = MPI_T_ERR_CANNOT_INIT; code <= MPI_T_ERR_PVAR_NO_ATOMIC; code++) {
        char text[MPI_MAX_ERROR_STRING];
        int number;
        MPI_Error_class(code, &number);
        EXPECT(number == code);
        MPI_Error_string(code, text, &number);
        EXPECT(number > 0 && !strstr(text, "unknown"));
    }
}

static void texts_are_cut_to_their_room(void)
{
    int index;
    MUST(MPI_T_category_get_index("settings", &index));
    const struct {
        int room;
        const char *expected;
    } cases[] = {{0, "..........."}, {1, ""}, {4, "set"}, {9, "settings"}, {11, "settings"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char name[] = "...........";
        int length = cases[i].room;
        MUST(MPI_T_category_get_info(index, name, &length, NULL, NULL, NULL, NULL, NULL));
        EXPECT(length == sizeof "settings" && strcmp(name, cases[i].expected) == 0);
    }
}

typedef int lister(int category, int room, int indices[]);

static void expect_each_in_one_category(int total, lister *list, int unlisted)
{
    int categories;
    MUST(MPI_T_category_get_num(&categories));
    int seen[ROOM] = {0};
    for (int category = 0; category < categories; category++) {
        int members[ROOM];
        memset(members, -1, sizeof members);
        MUST(list(category, 1, members));
        EXPECT(members[1] == -1);
        MUST(list(category, ROOM, members));
        for (const int *member = members; *member >= 0; member++) {
            EXPECT(*member < total && seen[*member]++ == 0);
            unlisted++;
        }
    }
    EXPECT(unlisted == total);
    EXPECT(list(categories, 0, NULL) == MPI_T_ERR_INVALID_INDEX);
}

static void the_categories_hold_everything_once(void)
{
    int total;
    MUST(MPI_T_cvar_get_num(&total));
    expect_each_in_one_category(total, MPI_T_category_get_cvars, 0);
    MUST(MPI_T_pvar_get_num(&total));
    expect_each_in_one_category(total, MPI_T_category_get_pvars, 0);
    MUST(MPI_T_event_get_num(&total));
    expect_each_in_one_category(total, MPI_T_category_get_events, 0);
    MUST(MPI_T_category_get_num(&total));
    expect_each_in_one_category(total, MPI_T_category_get_categories, 1);
}

static void every_performance_variable_is_found_by_its_name(void)
{
    int total;
    MUST(MPI_T_pvar_get_num(&total));
    for (int index = 0; index <= total; index++) {
        char name[ROOM];
        int length = ROOM;
        int kind;
        int found;
        const int error = MPI_T_pvar_get_info(index, name, &length, NULL, &kind, NULL, NULL, NULL,
                                              NULL, NULL, NULL, NULL, NULL);
        EXPECT(error == (index < total ? MPI_SUCCESS : MPI_T_ERR_INVALID_INDEX));
        if (!error) {
            MUST(MPI_T_pvar_get_index(name, kind, &found));
            EXPECT(found == index);
            EXPECT(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_TIMER, &found) ==
                   MPI_T_ERR_INVALID_NAME);
        }
    }
}

static void settings_are_read_and_changed_before_the_start(void)
{
    EXPECT(number_in("WEFT_EAGER_LIMIT") == 3072);
    EXPECT(has_text("WEFT_STORES", "streaming"));
    EXPECT(has_text("WEFT_RANK", "0") || has_text("WEFT_RANK", "1"));
    EXPECT(MPI_T_cvar_write(cvar_named("WEFT_RANK"), "5") == MPI_T_ERR_CVAR_SET_NEVER);

    EXPECT(MPI_T_cvar_write(cvar_named("WEFT_TRANSPORT"), "pigeon") == MPI_T_ERR_INVALID);
    EXPECT(MPI_T_cvar_write(cvar_named("WEFT_TRANSPORT"), " ") == MPI_T_ERR_INVALID);
    EXPECT(MPI_T_cvar_write(cvar_named("WEFT_SEGMENT"), &(unsigned long long){0}) ==
           MPI_T_ERR_INVALID);
    EXPECT(MPI_T_cvar_write(cvar_named("WEFT_SEGMENT"), NULL) == MPI_T_ERR_INVALID);
    EXPECT(has_text("WEFT_TRANSPORT", "auto"));

    setenv("UCX_NET_DEVICES", "lo", true);
    MUST(MPI_T_cvar_write(cvar_named("WEFT_TRANSPORT"), "ucx"));
    MUST(MPI_T_cvar_write(cvar_named("WEFT_EAGER_LIMIT"), &(unsigned long long){5000}));
}

static void numbers_can_be_written_unless_their_scope_says_otherwise(void)
{
    int total;
    MUST(MPI_T_cvar_get_num(&total));
    for (int index = 0; index < total; index++) {
        char name[ROOM];
        int length = ROOM;
        MPI_Datatype type;
        int scope;
        MUST(
            MPI_T_cvar_get_info(index, name, &length, NULL, &type, NULL, NULL, NULL, NULL, &scope));
        if (type == MPI_UNSIGNED_LONG_LONG) {
            const unsigned long long value = number_in(name);
            EXPECT(MPI_T_cvar_write(cvar_named(name), &value) ==
                   (scope == MPI_T_SCOPE_READONLY ? MPI_T_ERR_CVAR_SET_NEVER : MPI_SUCCESS));
        }
    }
}

int main(void)
{
    it_is_open_until_the_last_finalize();
    its_errors_have_classes_and_texts();
    texts_are_cut_to_their_room();
    the_categories_hold_everything_once();
    every_performance_variable_is_found_by_its_name();
    settings_are_read_and_changed_before_the_start();

    int number;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle networked;
    MUST(MPI_T_pvar_session_create(&session));
    MUST(MPI_T_pvar_get_index("ucx_messages_sent", MPI_T_PVAR_CLASS_COUNTER, &number));
    MUST(MPI_T_pvar_handle_alloc(session, number, NULL, &networked, &number));
    MUST(MPI_T_pvar_start(session, networked));

    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    EXPECT(number_in("WEFT_EAGER_LIMIT") == 5000);
    EXPECT(MPI_T_cvar_write(cvar_named("WEFT_TRANSPORT"), "auto") == MPI_T_ERR_CVAR_SET_NEVER);
    numbers_can_be_written_unless_their_scope_says_otherwise();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();

    unsigned long long sent;
    MUST(MPI_T_pvar_read(session, networked, &sent));
    EXPECT((sent > 0) == (size > 1));
    EXPECT(has_text("WEFT_TRANSPORT", "ucx"));
    return MPI_T_finalize();
}
