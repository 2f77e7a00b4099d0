/* The simulator itself: it names the fault of each wrong algorithm, and counts a known one. */
#include "coll/algorithms.h"
#include "coll/simulator/simulator.h"
#include "coll/slots.h"
#include "support/unit.h"
#include "transport/shm/slots.h"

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
    weft_bcast_binomial(plan, plan->rank == root ? weft_slice(data, 0, 4) : result, root,
                        WEFT_BINOMIAL);
}

static void run_past_the_end(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    data.bytes = result.bytes + 1;
    weft_bcast_binomial(plan, data, root, WEFT_BINOMIAL);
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
    weft_gather_binomial(plan, data, weft_equal_blocks(data, 0), 0, WEFT_BINOMIAL);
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

/* What may go wrong while rank 0 scatters the halves of its data to ranks 1 and 2. */
typedef enum {
    NO_SLIP,
    OTHER_PLACE,
    OTHER_PHASE,
    OTHER_STAGE,
    OTHER_TOTAL,
    OTHER_LENGTH,
    READS_TWICE,
    DOES_NOT_READ,
    IS_NOT_LISTED,
    WRITES_TWICE,
    WRITES_TWO_AS_ONE,
    REUSES_AT_ONCE,
    HAS_NO_OWN_OPERAND,
} slip;

static slip slip_made;

static void write_with_slip(weft_plan *plan, weft_buffer data)
{
    for (int turn = 0; turn < (slip_made == WRITES_TWICE ? 2 : 1); turn++) {
        weft_plan_part(plan, weft_slice(data, 0, 4), 1);
        weft_plan_part(plan, weft_slice(data, 4, 4), slip_made == IS_NOT_LISTED ? 0 : 2);
        (slip_made == WRITES_TWO_AS_ONE ? weft_plan_write_once : weft_plan_write_each)(plan);
    }
    if (slip_made == REUSES_AT_ONCE) {
        weft_plan_copy(plan, weft_slice(data, 0, 4), weft_slice(data, 4, 4));
    }
}

static void read_with_slip(weft_plan *plan, weft_buffer into, slip made)
{
    if (made == OTHER_PHASE) {
        weft_plan_next_phase(plan);
    } else if (made == OTHER_STAGE) {
        weft_plan_begin_stage(plan, 8);
    }
    for (int turn = made == DOES_NOT_READ; turn < (made == READS_TWICE ? 2 : 1); turn++) {
        weft_plan_part(plan, weft_slice(into, 0, made == OTHER_LENGTH ? 8 : 4), 0);
        if (made == HAS_NO_OWN_OPERAND) {
            weft_plan_read_reduce(plan, weft_slice(into, 0, 4), 1);
        } else {
            weft_plan_read(plan, plan->rank + (made == OTHER_PLACE ? 0 : 1));
        }
    }
}

static void scatter_with_slip(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    weft_plan_begin_stage(plan, plan->rank == 2 && slip_made == OTHER_TOTAL ? 12 : 8);
    if (plan->rank == root) {
        write_with_slip(plan, data);
    } else {
        read_with_slip(plan, result, plan->rank == 2 ? slip_made : NO_SLIP);
    }
}

static const struct {
    slip slip;
    slot_play play;
    fault fault;
} slips[] = {
    {NO_SLIP, AS_SLOTS, NO_FAULT},
    {NO_SLIP, AS_MESSAGES, NO_FAULT},
    {OTHER_PLACE, AS_SLOTS, WRONG_PART},
    {OTHER_PHASE, AS_SLOTS, DEADLOCK},
    {OTHER_STAGE, AS_SLOTS, DEADLOCK},
    {OTHER_TOTAL, AS_SLOTS, TOTALS_DIFFER},
    {OTHER_LENGTH, AS_SLOTS, LENGTHS_DIFFER},
    {READS_TWICE, AS_SLOTS, WRONG_PART},
    {DOES_NOT_READ, AS_SLOTS, SLOT_UNREAD},
    {DOES_NOT_READ, AS_MESSAGES, DEADLOCK},
    {IS_NOT_LISTED, AS_SLOTS, WRONG_PART},
    {WRITES_TWICE, AS_SLOTS, WROTE_TWICE},
    {WRITES_TWO_AS_ONE, AS_SLOTS, PARTS_MISLISTED},
    {REUSES_AT_ONCE, AS_SLOTS, NO_FAULT},
    {REUSES_AT_ONCE, AS_MESSAGES, BUFFER_IN_USE},
    {HAS_NO_OWN_OPERAND, AS_SLOTS, PARTS_MISLISTED},
};

static trial trial_of(algorithm *instead, int ranks, size_t bytes, slot_play play)
{
    return (trial){.collective = BCAST,
                   .ranks = ranks,
                   .per_host = 1,
                   .slots = play,
                   .bytes = bytes,
                   .without_data = true,
                   .instead = instead};
}

START_TEST(a_slip_in_the_use_of_slots_is_caught)
{
    slip_made = slips[_i].slip;
    const trial t = trial_of(scatter_with_slip, 3, 8, slips[_i].play);
    ck_assert_int_eq(simulate(&t).fault, slips[_i].fault);
}
END_TEST

static void bcast_whole(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)result;
    weft_bcast_shared(plan, data, root, data.bytes);
}

START_TEST(a_slot_must_stay_on_its_host_and_fit)
{
    trial t = trial_of(bcast_whole, 2, WEFT_LONGEST_SLOT, AS_SLOTS);
    ck_assert_int_eq(simulate(&t).fault, NO_FAULT);
    t.bytes++;
    ck_assert_int_eq(simulate(&t).fault, SLOT_TOO_LONG);
    t.bytes = 8;
    t.placement = OWN_HOSTS;
    ck_assert_int_eq(simulate(&t).fault, PEER_ON_OTHER_HOST);
}
END_TEST

/* Each of two ranks writes a slot for every byte of its data before it reads any. */
static void write_all_first(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    weft_plan_begin_stage(plan, data.bytes);
    const weft_phase first = plan->phase;
    for (size_t i = 0; i < data.bytes; i++, weft_plan_next_phase(plan)) {
        weft_plan_part(plan, weft_slice(data, i, 1), 1 - plan->rank);
        weft_plan_write_once(plan);
    }
    plan->phase = first;
    for (size_t i = 0; i < data.bytes; i++, weft_plan_next_phase(plan)) {
        weft_plan_part(plan, weft_slice(result, i, 1), 1 - plan->rank);
        weft_plan_read(plan, 0);
    }
}

START_TEST(a_writer_runs_four_phases_ahead_in_slots_and_one_in_messages)
{
    trial t = trial_of(write_all_first, 2, 0, _i ? AS_SLOTS : AS_MESSAGES);
    t.collective = ALLREDUCE;
    t.bytes = _i ? 4 : 1;
    ck_assert_int_eq(simulate(&t).fault, NO_FAULT);
    t.bytes++;
    ck_assert_int_eq(simulate(&t).fault, DEADLOCK);
}
END_TEST

/* Lays out the flags as if for one rank, so that a rank's second is the next rank's first. */
static void bcast_with_shared_flags(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)result;
    weft_slots.ranks = 1;
    weft_bcast_shared(plan, data, root, 1);
}

START_TEST(two_writers_of_a_line_are_counted)
{
    trial t = trial_of(bcast_with_shared_flags, 10, 8, AS_SLOTS);
    t.binding = BY_SOCKET;
    ck_assert_int_eq(simulate(&t).most_writers, 2);
    t.instead = bcast_whole;
    ck_assert_int_eq(simulate(&t).most_writers, 1);
}
END_TEST

static void write_for_all(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    weft_plan_begin_stage(plan, 0);
    if (plan->rank == root) {
        for (int rank = 0; rank < plan->size; rank++) {
            weft_plan_part(plan, data, rank);
        }
        weft_plan_write_once(plan);
    } else {
        weft_plan_part(plan, result, root);
        weft_plan_read(plan, 0);
    }
}

static void send_to_all(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    if (plan->rank != root) {
        weft_plan_recv(plan, result, root);
    }
    for (int rank = 1; plan->rank == root && rank < plan->size; rank++) {
        weft_plan_send(plan, data, rank);
    }
}

/* Ten lines of data, and one that announces them. The host has 32 caches of 8 cores. */
START_TEST(a_line_crosses_once_for_each_cache_and_socket_that_lacks_it)
{
    trial t = trial_of(write_for_all, 256, 640, AS_SLOTS);
    t.binding = (binding)_i;
    outcome o = simulate(&t);
    ck_assert(o.lines_across_caches == 31 * 11 && o.lines_across_sockets == 11);
    ck_assert(o.most_copied == 640 && o.all_copied == 256 * 640 && o.steps == 1);
    t.instead = send_to_all;
    o = simulate(&t);
    ck_assert(o.lines_across_caches == 248 * 11 && o.lines_across_sockets == 128 * 11);
    ck_assert(o.most_copied == 255 * 640 && o.all_copied == 2 * 255 * 640 && o.steps == 1);
}
END_TEST

START_TEST(a_message_and_a_slot_differ_only_in_their_software)
{
    costs.message = costs.verb = costs.part = 0;
    for (size_t bytes = 0; bytes <= costs.piece; bytes = 3 * bytes + 1) {
        trial t = trial_of(write_for_all, 2, bytes, AS_SLOTS);
        t.binding = (binding)_i;
        const double in_a_slot = simulate(&t).seconds;
        t.instead = send_to_all;
        ck_assert_double_eq_tol(simulate(&t).seconds, in_a_slot, 1e-12);
    }
}
END_TEST

START_TEST(a_socket_link_limits_all_its_readers_together)
{
    costs.socket_bandwidth = 1e6;
    trial t = trial_of(send_to_all, 8, 6400, NO_SLOTS);
    t.binding = BY_SOCKET;
    ck_assert_double_eq_tol(simulate(&t).seconds, 4 * (64 + 6400) / 1e6, 1e-5);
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

/* On a host, the sender takes 1 + 128 / 64. The receiver takes 10 for the record, 10 + 64 / 16 for
 * the two lines of data, and 1. Between hosts, they take 1 each, and the link 200 + 512 + 100. */
START_TEST(a_chain_costs_the_sum_of_its_links)
{
    costs.message = 1;
    costs.copy_bandwidth = 64;
    costs.at[SAME_CACHE] = (distance_model){.latency = 10, .bandwidth = 16};
    network = (link_model){.latency = 100, .gap = 200, .bandwidth = 0.25};
    const trial t = {
        .collective = BCAST,
        .ranks = 6,
        .placement = BLOCK,
        .per_host = 2,
        .bytes = 128,
        .instead = pass_along,
    };
    const outcome o = simulate(&t);
    ck_assert(o.fault == NO_FAULT && o.hosts == 3 && o.units == 3);
    ck_assert(o.steps == 5 && o.network_steps == 2);
    ck_assert(o.on_hosts.messages == 3 && o.on_hosts.bytes == 384);
    ck_assert(o.between_hosts.messages == 2 && o.between_hosts.bytes == 256);
    ck_assert_double_eq(o.seconds, 3 * 28 + 2 * 814);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_wrong_algorithm_is_caught, 0, weft_length_of(cases));
    tcase_add_loop_test(tests, a_slip_in_the_use_of_slots_is_caught, 0, weft_length_of(slips));
    tcase_add_test(tests, a_slot_must_stay_on_its_host_and_fit);
    tcase_add_loop_test(tests, a_writer_runs_four_phases_ahead_in_slots_and_one_in_messages, 0, 2);
    tcase_add_test(tests, two_writers_of_a_line_are_counted);
    tcase_add_loop_test(tests, a_line_crosses_once_for_each_cache_and_socket_that_lacks_it, 0,
                        BINDINGS);
    tcase_add_loop_test(tests, a_message_and_a_slot_differ_only_in_their_software, 0, BINDINGS);
    tcase_add_test(tests, a_socket_link_limits_all_its_readers_together);
    tcase_add_test(tests, a_chain_costs_the_sum_of_its_links);
}
