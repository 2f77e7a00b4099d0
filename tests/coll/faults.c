/* The simulator itself: it names the fault of each wrong algorithm, and counts a known one. */
#include "coll/algorithms.h"
#include "coll/simulator/simulator.h"
#include "support/unit.h"

/* ((0+1)+2)+3, where the tree has (0+1)+(2+3). */
static void fold_from_the_left(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    if (plan->rank != root) {
        weft_plan_send(plan, data, root);
        return;
    }
    weft_plan_copy(plan, result, data);
    for (int rank = 1; rank < plan->size; rank++) {
        weft_plan_recv_reduce(plan, result, result, rank, WEFT_RIGHT);
    }
}

static void put_theirs_first(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    weft_plan_send(plan, data, 1 - plan->rank);
    weft_plan_recv_reduce(plan, result, data, 1 - plan->rank, WEFT_LEFT);
}

static void count_on_buffering(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    weft_plan_send(plan, data, 1 - plan->rank);
    weft_plan_wait(plan);
    weft_plan_recv_reduce(plan, result, data, 1 - plan->rank, plan->rank ? WEFT_LEFT : WEFT_RIGHT);
}

static void overwrite_what_is_sent(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    weft_plan_copy(plan, result, data);
    weft_plan_send(plan, result, 1 - plan->rank);
    weft_plan_recv_reduce(plan, result, data, 1 - plan->rank, plan->rank ? WEFT_LEFT : WEFT_RIGHT);
}

static void forward_before_waiting(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    if (plan->rank != root) {
        weft_plan_recv(plan, result, plan->rank - 1);
    }
    if (plan->rank + 1 < plan->size) {
        weft_plan_send(plan, data, plan->rank + 1);
    }
}

static void work_in_the_input(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    weft_reduce_segment(plan, data, data, root);
    if (plan->rank == root) {
        weft_plan_copy(plan, result, data);
    }
}

static void send_half(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    weft_bcast_binomial(plan, plan->rank == root ? weft_slice(data, 0, 4) : result, root);
}

static void run_past_the_end(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    data.bytes = result.bytes + 1;
    weft_bcast_binomial(plan, data, root);
}

static void forget_to_wrap_round(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)result;
    (void)root;
    weft_plan_send(plan, data, plan->rank + 1);
}

static void cut_a_short_vector(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    weft_reduce_binomial(plan, data, result, root, 4);
}

static void only_report(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)result;
    (void)root;
    weft_gather_binomial(plan, data, data, 0);
}

static const struct {
    algorithm *algorithm;
    collective collective;
    int ranks;
    fault fault;
} cases[] = {
    {fold_from_the_left, REDUCE, 3, NO_FAULT},
    {fold_from_the_left, REDUCE, 4, WRONG_RESULT},
    {put_theirs_first, ALLREDUCE, 2, WRONG_RESULT},
    {count_on_buffering, ALLREDUCE, 2, DEADLOCK},
    {overwrite_what_is_sent, ALLREDUCE, 2, BUFFER_IN_USE},
    {forward_before_waiting, BCAST, 2, NO_FAULT},
    {forward_before_waiting, BCAST, 3, BUFFER_IN_USE},
    {work_in_the_input, REDUCE, 2, INPUT_CHANGED},
    {send_half, BCAST, 2, LENGTHS_DIFFER},
    {run_past_the_end, BCAST, 2, OUT_OF_BOUNDS},
    {forget_to_wrap_round, BCAST, 2, NO_SUCH_PEER},
    {cut_a_short_vector, REDUCE, 2, VECTOR_CUT},
    {only_report, BARRIER, 5, LEFT_EARLY},
};

START_TEST(a_wrong_algorithm_is_caught)
{
    const trial t = {
        .collective = cases[_i].collective,
        .ranks = cases[_i].ranks,
        .per_host = 1,
        .bytes = 8,
        .operation = USER,
        .instead = cases[_i].algorithm,
    };
    ck_assert_int_eq(simulate(&t).fault, cases[_i].fault);
}
END_TEST

static void pass_along(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    if (plan->rank != root) {
        weft_plan_recv(plan, result, plan->rank - 1);
        weft_plan_wait(plan);
    }
    if (plan->rank + 1 < plan->size) {
        weft_plan_send(plan, data, plan->rank + 1);
    }
}

START_TEST(a_chain_costs_the_sum_of_its_links)
{
    shared_memory = (link_model){.latency = 1, .gap = 2, .bandwidth = 25};
    network = (link_model){.latency = 100, .gap = 200, .bandwidth = 0.25};
    const trial t = {
        .collective = BCAST,
        .ranks = 6,
        .placement = BLOCK,
        .per_host = 2,
        .bytes = 100,
        .instead = pass_along,
    };
    const outcome o = simulate(&t);
    ck_assert(o.fault == NO_FAULT && o.hosts == 3 && o.units == 3);
    ck_assert(o.steps == 5 && o.network_steps == 2);
    ck_assert(o.on_hosts.messages == 3 && o.on_hosts.bytes == 300);
    ck_assert(o.between_hosts.messages == 2 && o.between_hosts.bytes == 200);
    ck_assert_double_eq(o.seconds, 3 * 7 + 2 * 700);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_wrong_algorithm_is_caught, 0, weft_length_of(cases));
    tcase_add_test(tests, a_chain_costs_the_sum_of_its_links);
}
