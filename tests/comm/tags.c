/* Calls that two threads make at once are told apart by their whole tags. Even and odd ranks begin
 * them in opposite orders, so a call that looked at part of its tag would meet the wrong one. */
#include "support/ranks.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

int thread_level = MPI_THREAD_MULTIPLE;

typedef enum {
    GROUP,
    INTERCOMM,
    FROM_GROUP,
    FROM_GROUPS,
} constructor;

typedef struct {
    constructor constructor;
    int tag;
    const char *text;
    int number;    /* of the thread */
    MPI_Comm half; /* the even ranks, or the odd ones */
} call;

static MPI_Group world;
static MPI_Group halves[2];

static MPI_Comm make(const call *own)
{
    const int side = rank % 2;
    MPI_Comm made;
    if (own->constructor == GROUP) {
        MPI_Comm_create_group(MPI_COMM_WORLD, world, own->tag, &made);
    } else if (own->constructor == INTERCOMM) {
        MPI_Intercomm_create(own->half, 0, MPI_COMM_WORLD, !side, own->tag, &made);
    } else if (own->constructor == FROM_GROUP) {
        MPI_Comm_create_from_group(world, own->text, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    } else {
        MPI_Intercomm_create_from_groups(halves[side], 0, halves[!side], 0, own->text,
                                         MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    }
    return made;
}

static void *make_and_use(void *argument)
{
    const call *own = argument;
    usleep(own->number == rank % 2 ? 0 : 30000);
    MPI_Comm made = make(own);
    const int numbers[] = {own->number, -own->number};
    int extremes[2];
    MPI_Allreduce(numbers, extremes, 2, MPI_INT, MPI_MAX, made);
    EXPECT(extremes[0] == numbers[0] && extremes[1] == numbers[1]);
    MPI_Comm_free(&made);
    return NULL;
}

static void run_at_once(call first, call second)
{
    call calls[] = {first, second};
    pthread_t threads[2];
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0; i < 2; i++) {
        MPI_Group_range_incl(world, 1, (int[][3]){{i, size - 1, 2}}, &halves[i]);
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &calls[i].half);
        calls[i].number = i;
    }
    for (int i = 0; i < 2; i++) {
        EXPECT(pthread_create(&threads[i], NULL, make_and_use, &calls[i]) == 0);
    }
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Comm_free(&calls[i].half);
        MPI_Group_free(&halves[i]);
    }
    MPI_Group_free(&world);
}

static void tags_that_differ_in_one_high_bit_stay_apart(void)
{
    for (constructor which = GROUP; which <= INTERCOMM; which++) {
        for (int bit = 27; bit <= 30; bit++) {
            run_at_once((call){which, .tag = INT_MAX}, (call){which, .tag = INT_MAX - (1 << bit)});
        }
    }
}

static void string_tags_are_compared_whole(void)
{
    static char longest[2][MPI_MAX_STRINGTAG_LEN + 1];
    memset(longest[0], 'x', MPI_MAX_STRINGTAG_LEN);
    memset(longest[1], 'x', MPI_MAX_STRINGTAG_LEN - 1);
    const char *const pairs[][2] = {
        {"org.example.task7591", "org.example.task42270"}, /* whose short hashes are equal */
        {longest[0], longest[1]},
        {"", " "},
    };
    for (constructor which = FROM_GROUP; which <= FROM_GROUPS; which++) {
        for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
            run_at_once((call){which, .text = pairs[i][0]}, (call){which, .text = pairs[i][1]});
        }
    }
}

static void different_constructors_may_share_a_tag(void)
{
    run_at_once((call){GROUP, .tag = 5}, (call){INTERCOMM, .tag = 5});
    run_at_once((call){FROM_GROUP, .text = "same"}, (call){FROM_GROUPS, .text = "same"});
}

void run_cases(void)
{
    RUN(tags_that_differ_in_one_high_bit_stay_apart);
    RUN(string_tags_are_compared_whole);
    RUN(different_constructors_may_share_a_tag);
}
