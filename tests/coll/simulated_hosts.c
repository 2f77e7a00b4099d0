/* What the collectives cost between many hosts: connections, messages, and the pipeline's time. */
#include "coll/coll.h"
#include "coll/trials.h"

#include <stdlib.h>

enum {
    KiB = 1024,
    MiB = 1024 * KiB,
    HOSTS = 200,
};

static trial on_many_hosts(collective which, size_t bytes)
{
    weft_settings.segment = SEGMENT;
    return (trial){.collective = which,
                   .ranks = 3 * HOSTS,
                   .placement = BLOCK,
                   .per_host = 3,
                   .slots = AS_SLOTS,
                   .bytes = bytes,
                   .root = 100,
                   .without_data = true,
                   .untimed = true};
}

/* The longest block that need not go straight to its rank. The others have no such limit. */
static size_t longest_of(collective which)
{
    switch (which) {
    case ALLTOALL:
        return 128;
    case GATHERV:
    case SCATTERV:
        return 60;
    case GATHER:
    case SCATTER:
        return 4 * KiB;
    case ALLGATHER:
    case ALLGATHERV:
    case REDUCE_SCATTER:
    case REDUCE_SCATTERV:
        return 8 * KiB;
    default:
        return 8 * MiB;
    }
}

START_TEST(a_rank_and_a_host_connect_to_a_logarithmic_number_of_others)
{
    trial t = on_many_hosts((collective)_i, 0);
    for (t.placement = BLOCK; t.placement <= UNEVEN; t.placement++) {
        for (t.bytes = longest_of(t.collective); t.bytes >= ELEMENT; t.bytes /= 32) {
            const outcome o = simulate_faultless(&t);
            const int log = ceiling_log(t.ranks);
            expect(o.connections.most <= 4 * log, "connects to too many ranks", &t, &o);
            expect(o.host_pairs.most <= 6 * log, "connects to too many hosts", &t, &o);
            expect(o.host_pairs.pairs <= (size_t)3 * log * o.hosts, "joins too many hosts", &t, &o);
        }
    }
}
END_TEST

START_TEST(short_data_takes_one_message_for_each_host_and_direction)
{
    static const struct {
        collective collective;
        size_t directions;
    } cases[] = {{BARRIER, 2}, {BCAST, 1},    {GATHER, 1}, {GATHERV, 1},
                 {SCATTER, 1}, {SCATTERV, 1}, {REDUCE, 1}, {ALLREDUCE, 2}};
    for (size_t i = 0; i < weft_length_of(cases); i++) {
        trial t = on_many_hosts(cases[i].collective, 8);
        t.placement = _i ? UNEVEN : BLOCK;
        const outcome o = simulate_faultless(&t);
        ck_assert_uint_eq(o.between_hosts.messages, cases[i].directions * (o.hosts - 1));
        ck_assert_uint_eq(o.connections.pairs, o.hosts - 1);
    }
}
END_TEST

START_TEST(a_medium_block_connects_hosts_and_not_ranks)
{
    trial t = on_many_hosts(GATHER, 32 * KiB);
    ck_assert_uint_eq(simulate_faultless(&t).connections.pairs, HOSTS - 1);
    t.collective = SCATTER;
    ck_assert_uint_eq(simulate_faultless(&t).connections.pairs, HOSTS - 1);
    t = on_many_hosts(ALLTOALL, 3000);
    t.ranks = 3 * 8;
    t.root = 0;
    ck_assert_uint_eq(simulate_faultless(&t).between_hosts.messages, 8 * 7);
}
END_TEST

/* Each rank exchanges with the two that are a host away. */
static void exchange_sparsely(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    weft_buffer *lists = calloc((size_t)2 * plan->size, sizeof *lists);
    for (int rank = 0; rank < plan->size; rank++) {
        const size_t bytes = abs(rank - plan->rank) == 3 ? ELEMENT : 0;
        lists[rank] = weft_slice(data, (size_t)rank * ELEMENT, bytes);
        lists[plan->size + rank] = weft_slice(result, (size_t)rank * ELEMENT, bytes);
    }
    weft_alltoallv(plan, weft_listed_blocks(lists), weft_listed_blocks(lists + plan->size));
    free(lists);
}

START_TEST(a_sparse_alltoallv_takes_one_step_with_the_ranks_concerned)
{
    trial t = on_many_hosts(ALLTOALL, ELEMENT);
    t.instead = exchange_sparsely;
    const outcome o = simulate_faultless(&t);
    ck_assert_int_eq(o.connections.most, 2);
    ck_assert_uint_eq(o.host_pairs.pairs, HOSTS - 1);
    ck_assert_int_eq(o.steps, 1);
}
END_TEST

/* The link is as slow as the work on a host, so one after the other would take twice as long. */
START_TEST(a_long_allreduce_overlaps_the_network_with_the_work_on_hosts)
{
    trial t = on_many_hosts(ALLREDUCE, 32 * MiB);
    t.per_host = 16;
    t.ranks = 8 * t.per_host;
    t.untimed = false;
    network = (link_model){.latency = 2e-6, .bandwidth = 1e15};
    const double on_hosts = simulate_faultless(&t).seconds;
    network.bandwidth = 1;
    const double busy_bytes = simulate_faultless(&t).seconds;
    network.bandwidth = busy_bytes / on_hosts;
    const outcome o = simulate_faultless(&t);
    ck_assert_double_lt(o.seconds, 1.4 * on_hosts);

    /* A host sends the data about twice, and its ranks share that. */
    ck_assert_double_lt(busy_bytes, 2.5 * (double)t.bytes);
    ck_assert_uint_le(o.most_sent, t.bytes);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_rank_and_a_host_connect_to_a_logarithmic_number_of_others, 0,
                        ALLTOALLV);
    tcase_add_loop_test(tests, a_rank_and_a_host_connect_to_a_logarithmic_number_of_others, REDUCE,
                        COLLECTIVES);
    tcase_add_loop_test(tests, short_data_takes_one_message_for_each_host_and_direction, 0, 2);
    tcase_add_test(tests, a_medium_block_connects_hosts_and_not_ranks);
    tcase_add_test(tests, a_sparse_alltoallv_takes_one_step_with_the_ranks_concerned);
    tcase_add_test(tests, a_long_allreduce_overlaps_the_network_with_the_work_on_hosts);
}
