/* Programs for three ranks, each with one fault if it is `wrong`, and otherwise correct.
 * `faults NAME` runs the wrong form of one, and `faults` the correct form of all. */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

enum {
    LONG = 3000
};

static bool wrong;
static int rank;
static int size;
static int next;
static int previous;
static int ints[LONG];
static int results[LONG];
static MPI_Request requests[2];

static bool is_culprit(void)
{
    return wrong && rank == 1;
}

/* Buffering */

static void ring_of_sends(void)
{
    if (wrong || rank > 0) {
        MPI_Send(ints, 1, MPI_INT, next, 7, WORLD);
    }
    MPI_Recv(results, 1, MPI_INT, previous, 7, WORLD, NO_STATUS);
    if (!wrong && rank == 0) {
        MPI_Send(ints, 1, MPI_INT, next, 7, WORLD);
    }
}

static void early_wait(void)
{
    MPI_Send_init(ints, 1, MPI_INT, next, 7, WORLD, requests);
    MPI_Start(requests);
    MPI_Wait(wrong ? &requests[0] : &(MPI_Request){MPI_REQUEST_NULL}, NO_STATUS);
    MPI_Recv(results, 1, MPI_INT, MPI_ANY_SOURCE, 7, WORLD, NO_STATUS);
    MPI_Wait(requests, NO_STATUS);
    MPI_Request_free(requests);
}

static void polled_send(void)
{
    MPI_Isend(ints, 1, MPI_INT, next, 7, WORLD, requests);
    for (int done = !wrong; !done; usleep(1000)) {
        MPI_Test(requests, &done, NO_STATUS);
    }
    MPI_Recv(results, 1, MPI_INT, previous, 7, WORLD, NO_STATUS);
    MPI_Wait(requests, NO_STATUS);
}

/* Collectives */

static void kind(void)
{
    if (is_culprit()) {
        MPI_Barrier(WORLD);
    } else {
        MPI_Bcast_c(ints, 1, MPI_INT, 0, WORLD);
    }
}

static void order(void)
{
    MPI_Comm copy;
    if (is_culprit()) {
        MPI_Comm_dup(WORLD, &copy);
    }
    MPI_Iallreduce(ints, results, 1, MPI_INT, MPI_SUM, WORLD, requests);
    if (!is_culprit()) {
        MPI_Comm_dup(WORLD, &copy);
    }
    MPI_Wait(requests, NO_STATUS);
    MPI_Comm_free(&copy);
}

static void skipped(void)
{
    if (!is_culprit()) {
        MPI_Barrier(WORLD);
    }
}

static void root(void)
{
    MPI_Comm named;
    MPI_Comm_dup(WORLD, &named);
    MPI_Comm_set_name(named, "a\033[2J\n%s");
    MPI_Bcast(ints, 1, MPI_INT, is_culprit() ? 1 : 0, named);
    MPI_Comm_free(&named);
}

static void operation(void)
{
    MPI_Op op = is_culprit() ? MPI_MAX : MPI_SUM;
    MPI_Allreduce_init(ints, results, 2, MPI_INT, op, WORLD, MPI_INFO_NULL, requests);
    for (int turn = 0; turn < 2; turn++) {
        ints[0] = turn;
        MPI_Start(requests);
        MPI_Wait(requests, NO_STATUS);
    }
    MPI_Request_free(requests);
}

static void amount(void)
{
    MPI_Reduce(ints, results, is_culprit() ? 5 : 4, MPI_INT, MPI_SUM, 0, WORLD);
}

static void collective_types(void)
{
    MPI_Datatype odd = wrong ? MPI_FLOAT : MPI_INT;
    MPI_Bcast(ints, rank == 1 ? 2 : 1, rank == 1 ? odd : MPI_2INT, 0, WORLD);
}

static void own_block(void)
{
    MPI_Allgather(ints, 1, MPI_INT, results, wrong ? size : 1, MPI_INT, WORLD);
}

static void varied_amount(void)
{
    const int count = is_culprit() ? 1 : rank + 1;
    MPI_Gatherv(ints, count, MPI_INT, results, (int[]){1, 2, 3}, (int[]){0, 1, 3}, MPI_INT, 0,
                WORLD);
}

static void neighbor_amount(void)
{
    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    const int counts[] = {1, is_culprit() ? 2 : 1};
    const int ones[] = {1, 1};
    const int places[] = {0, rank == 1 ? 1 : 0}; /* The ends have one neighbour. */
    MPI_Neighbor_alltoallv(ints, counts, places, MPI_INT, results, ones, places, MPI_INT, line);
    MPI_Comm_free(&line);
}

static void remote_root(void)
{
    MPI_Comm half;
    MPI_Comm both;
    MPI_Comm_split(WORLD, rank == 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 2 ? 0 : 2, 0, &both);
    const int roots[] = {MPI_ROOT, MPI_PROC_NULL, wrong ? 1 : 0};
    MPI_Bcast(ints, 1, MPI_INT, roots[rank], both);
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

/* Type signatures */

static void types(void)
{
    if (rank == 0) {
        MPI_Send(ints, 4, MPI_DOUBLE, 1, 7, WORLD);
    } else if (rank == 1) {
        MPI_Recv(results, 4, wrong ? MPI_FLOAT : MPI_DOUBLE, 0, 7, WORLD, NO_STATUS);
    }
}

static MPI_Datatype struct_of(MPI_Datatype first, MPI_Datatype second, const char *name)
{
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 16}, (MPI_Datatype[]){first, second},
                           &type);
    MPI_Type_set_name(type, name);
    MPI_Type_commit(&type);
    return type;
}

static void structs(void)
{
    MPI_Datatype sent = struct_of(MPI_INT, MPI_FLOAT, "cell\t");
    MPI_Datatype taken =
        wrong ? struct_of(MPI_FLOAT, MPI_INT, "") : struct_of(MPI_INT, MPI_FLOAT, "");
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    if (rank == 0) {
        MPI_Bsend(ints, 2, sent, 1, 7, WORLD);
    } else if (rank == 1) {
        MPI_Message message;
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, NO_STATUS);
        MPI_Mrecv(results, 3, taken, &message, NO_STATUS);
    }
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    MPI_Type_free(&sent);
    MPI_Type_free(&taken);
}

static void replaced_types(void)
{
    MPI_Datatype type = is_culprit() ? MPI_UNSIGNED : rank == 0 ? MPI_INT : MPI_INT32_T;
    MPI_Sendrecv_replace(ints, 2, type, next, 7, previous, 7, WORLD, NO_STATUS);
    MPI_Sendrecv(ints, 2, MPI_INT, next, 7, results, 8, MPI_PACKED, previous, 7, WORLD, NO_STATUS);
}

/* The next send takes the name of the cancelled one. */
static void after_cancelling(void)
{
    if (rank == 0) {
        MPI_Isend(ints, 1, MPI_FLOAT, 1, 8, WORLD, requests);
        MPI_Cancel(requests);
        MPI_Wait(requests, NO_STATUS);
        MPI_Send(ints, 1, MPI_INT, 1, 7, WORLD);
    } else if (rank == 1) {
        MPI_Recv(results, 1, wrong ? MPI_FLOAT : MPI_INT, 0, 7, WORLD, NO_STATUS);
    }
}

/* Users' operations */

static void add_all(void *in, void *inout, int *len, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < (wrong ? LONG : *len); i++) {
        ((int *)inout)[i] += ((int *)in)[i];
    }
}

static void add_and_mark(void *in, void *inout, int *len, MPI_Datatype *type)
{
    (void)type;
    *(int *)inout += *(int *)in;
    ((volatile int *)inout)[wrong ? *len : *len - 1] = 1;
}

int *nowhere = (int *)64;

static void stumble(void *in, void *inout, int *len, MPI_Datatype *type)
{
    (void)len;
    (void)type;
    *(int *)inout += *(wrong ? nowhere : (int *)in);
}

static void reduce_by(MPI_User_function *function, int count)
{
    MPI_Op op;
    MPI_Op_create(function, true, &op);
    MPI_Allreduce(ints, results, count, MPI_INT, op, WORLD);
    MPI_Op_free(&op);
}

static void ignored_len(void)
{
    for (int i = 0; i < LONG; i++) {
        ints[i] = i;
    }
    reduce_by(add_all, LONG);
    for (int i = 0; i < LONG; i++) {
        if (results[i] != size * i) {
            MPI_Abort(WORLD, 2);
        }
    }
}

static void one_too_far(void)
{
    reduce_by(add_and_mark, 3);
}

static void on_own_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    _exit(number == SIGSEGV && info->si_addr == nowhere ? 42 : 2);
}

static void own_fault(void)
{
    struct sigaction action = {.sa_sigaction = on_own_fault, .sa_flags = SA_SIGINFO};
    struct sigaction before;
    sigaction(SIGSEGV, &action, &before);
    reduce_by(stumble, 1);
    sigaction(SIGSEGV, &before, &action);
    if (action.sa_sigaction != on_own_fault) {
        MPI_Abort(WORLD, 2);
    }
}

/* Buffers */

static MPI_Datatype pairs_apart(int stride)
{
    MPI_Datatype type;
    MPI_Type_vector(3, 2, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void changed_send(void)
{
    MPI_Datatype type = pairs_apart(4);
    MPI_Isend(ints, 1, type, next, 7, WORLD, requests);
    MPI_Type_free(&type);
    MPI_Recv(results, 6, MPI_INT, previous, 7, WORLD, NO_STATUS);
    ints[is_culprit() ? 9 : 7]++;
    MPI_Wait(requests, NO_STATUS);
}

static void changed_operand(void)
{
    MPI_Iallreduce(ints, results, 2, MPI_INT, MPI_SUM, WORLD, requests);
    ints[is_culprit() ? 1 : 2]++;
    for (int done = false; !done;) {
        MPI_Request_get_status(requests[0], &done, NO_STATUS);
    }
    ints[0]++;
    MPI_Wait(requests, NO_STATUS);
}

static void overlap(void)
{
    MPI_Datatype type = pairs_apart(4);
    MPI_Irecv(results, 1, type, previous, 7, WORLD, &requests[0]);
    MPI_Irecv(results + (is_culprit() ? 3 : 2), 1, type, previous, 8, WORLD, &requests[1]);
    MPI_Send(ints, 6, MPI_INT, next, 7, WORLD);
    MPI_Send(ints, 6, MPI_INT, next, 8, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&type);
}

static void overlapping_blocks(void)
{
    const int places[] = {0, 2, wrong ? 3 : 4};
    MPI_Gatherv(ints, 2, MPI_INT, results, (int[]){2, 2, 2}, places, MPI_INT, 0, WORLD);
}

static void overlapping_type(void)
{
    MPI_Datatype sent = pairs_apart(1);
    MPI_Datatype taken = pairs_apart(is_culprit() ? 1 : -2);
    MPI_Sendrecv(ints, 1, sent, next, 7, results + 4, 1, taken, previous, 7, WORLD, NO_STATUS);
    MPI_Type_free(&sent);
    MPI_Type_free(&taken);
}

/* One-sided accesses */

static MPI_Win new_window(void)
{
    MPI_Win window;
    MPI_Win_allocate(16 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &(void *){NULL}, &window);
    return window;
}

static void two_puts(void)
{
    MPI_Win window = new_window();
    for (int turn = 0; turn < 2; turn++) {
        MPI_Win_fence(0, window);
        MPI_Put(ints, 2, MPI_INT, 0, is_culprit() ? 1 : 2 * rank, 2, MPI_INT, window);
        MPI_Get(results, 2, MPI_INT, 0, 8, 2, MPI_INT, window);
    }
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void two_operations(void)
{
    MPI_Win window = new_window();
    MPI_Group all;
    MPI_Win_get_group(window, &all);
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
    MPI_Accumulate(ints, 1, MPI_INT, 2, 0, 1, MPI_INT, is_culprit() ? MPI_MAX : MPI_SUM, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Group_free(&all);
    MPI_Win_free(&window);
}

static void no_flush(void)
{
    MPI_Win window = new_window();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(ints, 1, MPI_INT, 0, 3, 1, MPI_INT, window);
    if (!is_culprit()) {
        MPI_Win_flush(0, window);
    }
    MPI_Get(results, 1, MPI_INT, 0, 3, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

/* Leftovers */

static void unfinished(void)
{
    MPI_Ibarrier(WORLD, &requests[1]);
    if (rank == 0) {
        MPI_Isend(ints, 1, MPI_INT, 1, 7, WORLD, requests);
        MPI_Request_free(requests);
    } else if (rank == 1) {
        MPI_Irecv(results, 1, MPI_INT, 0, wrong ? 8 : 7, WORLD, requests);
    }
    MPI_Wait(&requests[1], NO_STATUS);
    if (!wrong) {
        MPI_Wait(requests, NO_STATUS);
    }
}

static void leaks(void)
{
    MPI_Comm copy;
    MPI_Datatype type;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Comm_dup_with_info(WORLD, info, &copy);
    MPI_Info_free(&info);
    MPI_Recv_init(results, 1, MPI_INT, 0, 7, copy, requests);
    for (int i = 0; i < 5; i++) {
        MPI_Type_contiguous(i, MPI_INT, &type);
        if (!wrong) {
            MPI_Type_free(&type);
        }
    }
    if (!wrong) {
        MPI_Request_free(requests);
        MPI_Comm_free(&copy);
    }
}

/* The others wait for longer than it takes to find a deadlock, so it runs only when named. */
static void slow_receiver(void)
{
    if (rank == 2) {
        sleep(4);
    }
    wrong = false;
    ring_of_sends();
}

#define CASE(function)      \
    {                       \
#function, function \
    }
static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(slow_receiver),
    CASE(ring_of_sends),
    CASE(early_wait),
    CASE(polled_send),
    CASE(kind),
    CASE(order),
    CASE(skipped),
    CASE(root),
    CASE(operation),
    CASE(amount),
    CASE(collective_types),
    CASE(own_block),
    CASE(varied_amount),
    CASE(neighbor_amount),
    CASE(remote_root),
    CASE(types),
    CASE(structs),
    CASE(replaced_types),
    CASE(after_cancelling),
    CASE(ignored_len),
    CASE(one_too_far),
    CASE(own_fault),
    CASE(changed_send),
    CASE(changed_operand),
    CASE(overlap),
    CASE(overlapping_blocks),
    CASE(overlapping_type),
    CASE(two_puts),
    CASE(two_operations),
    CASE(no_flush),
    CASE(unfinished),
    CASE(leaks),
};

int main(int count, char **words)
{
    int level;
    MPI_Init_thread(NULL, NULL, getenv("THREADED") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    wrong = count > 1;
    for (size_t i = wrong ? 0 : 1; i < sizeof cases / sizeof *cases; i++) {
        if (!wrong || strcmp(words[1], cases[i].name) == 0) {
            cases[i].run();
        }
    }
    MPI_Finalize();
    puts("finished");
    return 0;
}
