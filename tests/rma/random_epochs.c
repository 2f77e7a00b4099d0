/* Random epochs against a naive model. Every rank draws the same accesses, applies them all to its
 * copy of every rank's memory, and makes those that are its own.
 *
 * Within an epoch each stretch of a target has one use. In the first case the standard gives that a
 * meaning. In the second it is any accesses of one origin, which Weft keeps in order. */
#include "rma/windows.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORDS = 220000,
    LONG_COUNT = 70000, /* more than one piece */
    EPOCHS = 16,
    MOST_ACCESSES = 4096,
};

typedef enum {
    FENCE,
    POST_AND_START,
    LOCK_EACH,
    LOCK_ALL,
    MODES
} epoch_mode;
typedef enum {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP,
    COMPARE_AND_SWAP
} call;
typedef enum {
    ADJACENT,
    SPACED,
    BACKWARDS,
    NESTED,
    SHAPES
} shape;

/* Where `count` words lie. A buffer has room for twice as many. */
typedef struct {
    int start;
    int count;
    shape shape;
} words;

typedef struct {
    unsigned *memory;
    unsigned *expected;
    size_t bytes;
} buffer;

static uint64_t state = 7;
static window win;
static epoch_mode mode;
static void (*use_stretch)(int target, words there);
static unsigned *model; /* of every rank */
static buffer buffers[MOST_ACCESSES];
static int buffer_count;
static MPI_Request requests[MOST_ACCESSES];
static int request_count;

static int draw(int low, int high)
{
    return (int)random_between(&state, low, high);
}

/* The network's atomics take each element by itself. */
static int long_count(void)
{
    return getenv("TEST_FINE_GRAINED") ? LONG_COUNT / 100 : LONG_COUNT;
}

static int place_of(words where, int index)
{
    const int places[] = {index, 2 * index, where.count - 1 - index, index + 1};
    return where.start + places[where.shape];
}

/* Gives a committed type, and how many of it. */
static MPI_Datatype type_of(words where, int *count)
{
    MPI_Datatype type;
    *count = 1;
    if (where.shape == ADJACENT) {
        *count = where.count;
        return MPI_UNSIGNED;
    }
    if (where.shape == SPACED) {
        *count = where.count;
        MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned), &type);
    } else {
        const bool backwards = where.shape == BACKWARDS;
        MPI_Datatype inner;
        MPI_Type_vector(where.count, 1, backwards ? -1 : 1, MPI_UNSIGNED, &inner);
        const MPI_Aint first = (backwards ? where.count - 1 : 1) * (MPI_Aint)sizeof(unsigned);
        MPI_Type_create_hindexed_block(1, 1, &first, inner, &type);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    return type;
}

static void free_type(MPI_Datatype type)
{
    if (type != MPI_UNSIGNED) {
        MPI_Type_free(&type);
    }
}

/* A buffer that holds `values` now, or must hold them when the epoch has ended. */
static void *new_buffer(words where, const unsigned *values, bool holds_now)
{
    EXPECT(buffer_count < MOST_ACCESSES);
    buffer *made = &buffers[buffer_count++];
    made->bytes = 2 * sizeof(unsigned) * where.count + 1;
    made->memory = new_memory(made->bytes);
    made->expected = calloc(1, made->bytes);
    for (int i = 0; i < where.count; i++) {
        made->expected[place_of(where, i)] = values[i];
    }
    if (holds_now) {
        copy_memory(made->memory, made->expected, made->bytes);
    }
    return made->memory;
}

static unsigned combine(MPI_Op op, unsigned old, unsigned given)
{
    if (op == MPI_NO_OP || op == MPI_REPLACE) {
        return op == MPI_NO_OP ? old : given;
    }
    if (op == MPI_MAX) {
        return old > given ? old : given;
    }
    return op == MPI_SUM ? old + given : op == MPI_PROD ? old * given : old ^ given;
}

typedef struct {
    call call;
    int target;
    words there;
    MPI_Op op;
    words sent;
    words received;
    bool with_request;
    unsigned compared;
} planned;

static void make_call(const planned *one, void *data, void *result)
{
    int count;
    int data_count;
    int result_count;
    MPI_Datatype type = type_of(one->there, &count);
    MPI_Datatype data_type = type_of(one->sent, &data_count);
    MPI_Datatype result_type = type_of(one->received, &result_count);
    const int to = one->target;
    const MPI_Aint at = win.starts[to] + one->there.start * (MPI_Aint)sizeof(unsigned);
    MPI_Request *request = one->with_request ? &requests[request_count++] : NULL;
    if (one->call == PUT) {
        request ? MPI_Rput(data, data_count, data_type, to, at, count, type, win.win, request)
                : MPI_Put(data, data_count, data_type, to, at, count, type, win.win);
    } else if (one->call == GET) {
        request ? MPI_Rget(result, result_count, result_type, to, at, count, type, win.win, request)
                : MPI_Get(result, result_count, result_type, to, at, count, type, win.win);
    } else if (one->call == ACCUMULATE) {
        request
            ? MPI_Raccumulate(data, data_count, data_type, to, at, count, type, one->op, win.win,
                              request)
            : MPI_Accumulate(data, data_count, data_type, to, at, count, type, one->op, win.win);
    } else if (one->call == GET_ACCUMULATE) {
        request ? MPI_Rget_accumulate(data, data_count, data_type, result, result_count,
                                      result_type, to, at, count, type, one->op, win.win, request)
                : MPI_Get_accumulate(data, data_count, data_type, result, result_count, result_type,
                                     to, at, count, type, one->op, win.win);
    } else if (one->call == FETCH_AND_OP) {
        MPI_Fetch_and_op(data, result, MPI_UNSIGNED, to, at, one->op, win.win);
    } else {
        void *compared = new_buffer(one->sent, &one->compared, true);
        MPI_Compare_and_swap(data, compared, result, MPI_UNSIGNED, to, at, win.win);
    }
    free_type(type);
    free_type(data_type);
    free_type(result_type);
}

/* The buffers have any shape, unless they are to be `plain`. */
static void perform(int origin, call kind, int target, words there, MPI_Op op, bool plain)
{
    planned one = {kind, target, there, op, .sent.count = there.count};
    one.received = one.sent;
    if (kind < FETCH_AND_OP) {
        one.sent.shape = plain ? ADJACENT : draw(0, SHAPES - 1);
        one.received.shape = plain ? ADJACENT : draw(0, SHAPES - 1);
        one.with_request = mode >= LOCK_EACH && draw(0, 1);
    }
    if (kind != GET && draw(0, 7) == 0 && kind < FETCH_AND_OP) {
        one.sent.count /= 2; /* As a message may be shorter than its receive. */
    }
    unsigned *memory = model + (size_t)target * WORDS;
    one.compared = memory[there.start] + draw(0, 1);
    unsigned *given = calloc(1, 2 * sizeof(unsigned) * there.count + 1);
    unsigned *old = given + there.count;
    for (int i = 0; i < there.count; i++) {
        unsigned *word = &memory[place_of(there, i)];
        given[i] = (unsigned)random_next(&state);
        old[i] = *word;
        if (i < one.sent.count && (kind != COMPARE_AND_SWAP || *word == one.compared)) {
            *word = combine(op, *word, given[i]);
        }
    }
    if (origin == win.rank) {
        const bool fetches = kind != PUT && kind != ACCUMULATE;
        void *data = new_buffer(one.sent, given, true);
        void *result = fetches ? new_buffer(one.received, old, false) : NULL;
        if (mode == LOCK_EACH) {
            MPI_Win_lock(kind % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, win.win);
        }
        make_call(&one, data, result);
        if (mode == LOCK_EACH) {
            MPI_Win_unlock(target, win.win);
        }
    }
    free(given);
}

/* One origin's atomic updates, which happen in the order in which it makes them. */
static void perform_in_order(int origin, int target, words there)
{
    const MPI_Op ops[] = {MPI_REPLACE, MPI_SUM, MPI_PROD, MPI_MAX, MPI_BXOR, MPI_NO_OP};
    for (int left = draw(1, 4); left > 0; left--) {
        const call kind = draw(ACCUMULATE, there.count ? COMPARE_AND_SWAP : GET_ACCUMULATE);
        const MPI_Op op = ops[draw(0, kind == COMPARE_AND_SWAP ? 0 : kind == ACCUMULATE ? 4 : 5)];
        const words one = {place_of(there, there.count / 2), 1, ADJACENT};
        perform(origin, kind, target, kind < FETCH_AND_OP ? there : one, op, false);
    }
}

static void use_as_the_standard_allows(int target, words there)
{
    const int use = draw(0, 3);
    const int origin = draw(0, win.size - 1);
    if (use == 0) {
        perform(origin, PUT, target, there, MPI_REPLACE, false);
    } else if (use == 1) {
        perform_in_order(origin, target, there);
    }
    for (int each = origin; use > 1 && each < win.size; each++) {
        perform(each, use == 2 ? GET : ACCUMULATE, target, there, use == 2 ? MPI_NO_OP : MPI_SUM,
                false);
    }
}

/* Half are runs on both sides, since only those can go by UCX's remote memory access. */
static void perform_anywhere_in(int origin, int target, words there)
{
    const call kind = draw(0, 1) ? draw(PUT, GET) : draw(PUT, COMPARE_AND_SWAP);
    const int count = kind >= FETCH_AND_OP ? 1 : draw(0, 2) ? there.count : draw(1, there.count);
    const int start = there.start + draw(0, 2 * (there.count - count));
    const bool plain = kind >= FETCH_AND_OP || draw(0, 1);
    const bool replaces = kind == PUT || kind == COMPARE_AND_SWAP;
    const MPI_Op op = replaces ? MPI_REPLACE : kind == GET ? MPI_NO_OP : MPI_SUM;
    perform(origin, kind, target, (words){start, count, plain ? ADJACENT : draw(0, SHAPES - 1)}, op,
            plain);
}

static void use_in_conflict(int target, words there)
{
    const int origin = draw(0, win.size - 1);
    for (int left = there.count ? draw(2, 6) : 0; left > 0; left--) {
        perform_anywhere_in(origin, target, there);
        const int completion = draw(0, 5);
        if (origin == win.rank && mode == LOCK_ALL && completion < 3) {
            completion ? MPI_Win_flush_local(target, win.win) : MPI_Win_flush(target, win.win);
        }
    }
}

static void make_accesses(void)
{
    const int counts[] = {0, 1, 1, 2, 7, 244, 245, 1500, 9000};
    const int long_target = draw(0, 2 * win.size);
    for (int target = 0; target < win.size; target++) {
        int start = draw(0, 3);
        for (int stretch = 0; stretch < 4; stretch++) {
            const int count =
                target == long_target && stretch == 0 ? long_count() : counts[draw(0, 8)];
            use_stretch(target, (words){start, count, draw(0, SHAPES - 1)});
            start += 2 * count;
        }
    }
}

static void run_epoch(MPI_Group everyone)
{
    if (mode == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win.win);
        make_accesses();
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win.win);
    } else if (mode == POST_AND_START) {
        MPI_Win_post(everyone, 0, win.win);
        MPI_Win_start(everyone, 0, win.win);
        make_accesses();
        MPI_Win_complete(win.win);
        MPI_Win_wait(win.win);
    } else if (mode == LOCK_ALL) {
        MPI_Win_lock_all(draw(0, 1) ? MPI_MODE_NOCHECK : 0, win.win);
        make_accesses();
        MPI_Waitall(request_count / 2, requests, MPI_STATUSES_IGNORE);
        MPI_Win_unlock_all(win.win);
    } else {
        make_accesses();
    }
}

static void expect_holds(const void *memory, const void *expected, size_t bytes)
{
    void *found = malloc(bytes);
    copy_memory(found, memory, bytes);
    EXPECT(memcmp(found, expected, bytes) == 0);
    free(found);
}

static void check_epoch(void)
{
    for (; buffer_count > 0; buffer_count--) {
        const buffer *last = &buffers[buffer_count - 1];
        expect_holds(last->memory, last->expected, last->bytes);
        free_memory(last->memory, last->bytes);
        free(last->expected);
    }
    MPI_Waitall(request_count, requests, MPI_STATUSES_IGNORE);
    request_count = 0;
    if (mode >= LOCK_EACH) {
        MPI_Barrier(win.comm);
    }
    expect_holds(win.base, model + (size_t)win.rank * WORDS, WORDS * sizeof(unsigned));
    MPI_Barrier(win.comm);
}

static void compare_with_model(void)
{
    for (int i = 0; i < FLAVORS; i++) {
        state = 7 + i;
        win = open_window(flavors[i], WORDS * sizeof(unsigned));
        model = calloc((size_t)win.size * WORDS, sizeof(unsigned));
        MPI_Group everyone;
        MPI_Win_get_group(win.win, &everyone);
        for (int epoch = 0; epoch < EPOCHS; epoch++) {
            mode = draw(0, MODES - 1);
            note("flavor %d, epoch %d, mode %d", flavors[i], epoch, mode);
            run_epoch(everyone);
            check_epoch();
        }
        MPI_Group_free(&everyone);
        free(model);
        close_window(&win);
    }
}

static void random_epochs_leave_what_the_model_does(void)
{
    use_stretch = use_as_the_standard_allows;
    compare_with_model();
}

static void an_origins_conflicting_accesses_happen_in_its_order(void)
{
    use_stretch = use_in_conflict;
    compare_with_model();
}

void run_cases(void)
{
    RUN(random_epochs_leave_what_the_model_does);
    RUN(an_origins_conflicting_accesses_happen_in_its_order);
}
