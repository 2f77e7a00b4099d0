/* Every algorithm in messages in the simulator, with bounds on what each may cost. */
#include "coll/cells.h"
#include "coll/trials.h"

/* Some collectives run the same way wherever the ranks are. */
static bool ignores_hosts(const trial *t)
{
    return t->collective >= SCAN;
}

/* With a host for each rank, every message of such a collective counts as a crossing. On one host,
 * the collectives whose lengths no rank knows have one algorithm, which simulated_slots.c tries. */
static bool is_worth_trying(const trial *t)
{
    if (t->collective == GATHERV || t->collective == SCATTERV) {
        return t->placement == UNEVEN || t->placement == RANDOM;
    }
    return t->collective != ALLTOALLV && (!ignores_hosts(t) || t->placement == OWN_HOSTS);
}

static void expect_few_steps(const trial *t, const outcome *o)
{
    if (t->collective == GATHERV || t->collective == SCATTERV) {
        return;
    }
    expect(o->steps <= 4 * ceiling_log(t->ranks), "takes too many steps", t, o);
    const bool has_order = t->collective >= REDUCE && t->operation != EXACT;
    const int most = has_order ? 3 * ceiling_log(t->ranks) : 2 * ceiling_log(o->hosts);
    if (t->collective != ALLTOALL) {
        expect(o->network_steps <= most, "crosses too often", t, o);
    }
}

/* How many times the whole data may cross between hosts. */
static size_t most_crossings(const trial *t, const outcome *o, bool is_long)
{
    const size_t hosts = o->hosts;
    const size_t units = t->operation == EXACT ? hosts : (size_t)o->units;
    const size_t doubling = units * ceiling_log(t->operation == EXACT ? o->hosts : t->ranks);
    const size_t climb = is_long ? units - 1 : doubling;
    switch (t->collective) {
    case ALLTOALL: /* A smaller host's blocks are filled up, at both ends. */
        return t->ranks * (is_long ? 1 : 4 * ceiling_log(t->ranks));
    case ALLGATHER:
        return hosts - 1 + (is_long ? 0 : ceiling_log(o->hosts));
    case ALLGATHERV:
        return is_long ? (size_t)t->ranks - 1 : hosts - 1;
    case REDUCE:
        return climb + 1;
    case ALLREDUCE:
        return climb + hosts - 1;
    case GATHER:
    case SCATTER:
        return is_long ? 1 : ceiling_log(o->hosts);
    case GATHERV:
    case SCATTERV:
        return is_long ? 1 : 1 + WEFT_CELL * ceiling_log(o->hosts);
    case SCAN:
    case EXSCAN:
        return is_long && hosts <= 4 ? 2 * (units - 1) : doubling;
    case REDUCE_SCATTER:
    case REDUCE_SCATTERV:
        return climb + weft_max(hosts - 1, ceiling_log(t->ranks));
    default:
        return hosts - 1;
    }
}

static outcome run(const trial *t, size_t setting)
{
    weft_settings.collectives = setting;
    trial untimed = *t;
    untimed.untimed = true;
    const outcome o = simulate_faultless(&untimed);
    if (setting == WEFT_COLLECTIVES_AUTO) {
        return o;
    }
    const size_t whole = whole_bytes(t);
    const bool stays_whole = t->collective >= REDUCE && t->operation == USER && whole <= 4096;
    const bool is_long = setting == WEFT_COLLECTIVES_LONG && !stays_whole;
    expect(o.between_hosts.bytes <= whole * most_crossings(t, &o, is_long),
           "sends too much between hosts", t, &o);
    if (setting == WEFT_COLLECTIVES_SHORT && whole <= weft_settings.segment) {
        expect_few_steps(t, &o);
    }
    return o;
}

/* Sets a segment that cuts a reduction into a few rounds, the last of them ragged. */
static void run_both_ways(trial t, uint64_t *seed)
{
    t.per_host = 2 + draw(seed, 15);
    t.root = draw(seed, t.ranks);
    t.in_place = draw(seed, 2);
    const bool has_cells = t.collective == GATHERV || t.collective == SCATTERV;
    t.bytes = (size_t)ELEMENT * (1 + draw(seed, has_blocks(&t) && !has_cells ? 3 : 40));
    weft_settings.segment = SEGMENT;
    run(&t, WEFT_COLLECTIVES_SHORT);

    t.in_place = draw(seed, 2);
    const int most = t.operation == USER ? 1500 : 5 * t.ranks;
    t.bytes = (size_t)ELEMENT * (1 + draw(seed, has_blocks(&t) ? 4 : most));
    const size_t owners = has_blocks(&t) ? 1 : t.ranks;
    const size_t longest = t.bytes * (has_ragged_blocks(&t) ? t.ranks : 1);
    weft_settings.segment = longest / owners / (1 + draw(seed, 2)) / (1 + draw(seed, 4)) + ELEMENT;
    run(&t, WEFT_COLLECTIVES_LONG);
}

START_TEST(every_small_size_is_right_in_every_placement)
{
    uint64_t seed = _i;
    trial t = {.collective = (collective)_i};
    for (t.ranks = 1; t.ranks <= MOST_SMALL; t.ranks++) {
        for (t.placement = 0; t.placement < PLACEMENTS; t.placement++) {
            if (!is_worth_trying(&t) || (_i == REDUCE_SCATTERV && t.ranks > 40 && draw(&seed, 8))) {
                continue;
            }
            t.operation = ORDERED;
            run_both_ways(t, &seed);
            if (t.collective >= REDUCE && (t.ranks <= 40 || draw(&seed, 4) == 0)) {
                t.operation = draw(&seed, 2) ? EXACT : USER;
                run_both_ways(t, &seed);
            }
        }
    }
}
END_TEST

/* Whether the algorithm for long data takes about p * p messages. */
static bool is_quadratic(const trial *t)
{
    if (t->collective >= GATHER && t->collective <= SCATTERV) {
        return false;
    }
    const bool alone = t->placement == ONE_HOST || t->placement == OWN_HOSTS;
    return alone || (has_blocks(t) && t->collective != ALLGATHER);
}

/* Quadratic cases run here only on one host or in blocks, and only up to 1,000 ranks. For 4,096,
 * CMakeLists.txt has them as slow tests. */
static void run_large(collective which, int ranks)
{
    trial t = {.collective = which, .ranks = ranks, .per_host = 48, .root = ranks / 3};
    weft_settings.segment = SEGMENT;
    for (t.placement = 0; t.placement < PLACEMENTS; t.placement++) {
        if (!is_worth_trying(&t) || (which == REDUCE_SCATTERV && t.placement != BLOCK)) {
            continue;
        }
        const bool is_plain = t.placement == ONE_HOST || t.placement == BLOCK || ignores_hosts(&t);
        t.in_place = t.placement % 2;
        t.operation = t.placement == RANDOM ? EXACT : ORDERED;
        t.bytes = which >= REDUCE ? ELEMENT : 1;
        if (!has_blocks(&t) || ranks <= 1000 || t.placement == BLOCK ||
            (which <= ALLGATHER && is_plain)) {
            run(&t, WEFT_COLLECTIVES_SHORT);
        }
        t.bytes *= has_blocks(&t) ? 1 : 1009;
        if (!is_quadratic(&t) || (ranks <= 1000 && is_plain)) {
            run(&t, WEFT_COLLECTIVES_LONG);
        }
    }
}

START_TEST(a_thousand_ranks_are_right)
{
    run_large((collective)_i, 1000);
}
END_TEST

START_TEST(four_thousand_ranks_are_right)
{
    run_large((collective)_i, 4096);
}
END_TEST

START_TEST(a_crowded_host_takes_two_steps_for_a_barrier_and_keeps_the_order)
{
    weft_settings.segment = SEGMENT;
    const int large[] = {1000, 4096};
    for (int i = 1; i <= MOST_SMALL + 2; i++) {
        const int ranks = i <= MOST_SMALL ? i : large[i - MOST_SMALL - 1];
        trial t = {.collective = BARRIER, .ranks = ranks, .per_host = 1, .crowded = true};
        ck_assert_int_le(run(&t, WEFT_COLLECTIVES_AUTO).steps, 2);
        t.collective = ALLREDUCE;
        t.bytes = 3 * ELEMENT;
        t.in_place = i % 2;
        ck_assert_uint_eq(run(&t, WEFT_COLLECTIVES_AUTO).on_hosts.messages, 2 * (ranks - 1));
        if (ranks <= MOST_SMALL) {
            t.bytes = (4096 / ELEMENT + i) * ELEMENT;
            run(&t, WEFT_COLLECTIVES_AUTO);
        }
    }
}
END_TEST

START_TEST(the_chosen_algorithms_are_right_at_every_length)
{
    weft_settings.segment = SEGMENT;
    trial t = {.collective = (collective)_i, .ranks = 14, .per_host = 3, .root = 4};
    for (t.placement = 0; t.placement < PLACEMENTS; t.placement++) {
        const size_t most = _i == REDUCE_SCATTERV ? 1 << 14 : has_blocks(&t) ? 1 << 17 : 1 << 20;
        for (t.bytes = 0; is_worth_trying(&t) && t.bytes <= most; t.bytes = 7 * t.bytes + ELEMENT) {
            t.operation = (t.operation + 1) % OPERATIONS;
            run(&t, WEFT_COLLECTIVES_AUTO);
        }
    }
}
END_TEST

START_TEST(scratch_does_not_grow_with_a_long_reduction)
{
    weft_settings.segment = SEGMENT;
    trial t = {.collective = (collective)_i, .ranks = 50, .per_host = 6, .without_data = true};
    for (t.placement = 0; t.placement < PLACEMENTS; t.placement++) {
        for (t.operation = 0; is_worth_trying(&t) && t.operation < OPERATIONS; t.operation++) {
            t.bytes = _i == REDUCE_SCATTER ? 2 << 20 : has_blocks(&t) ? 1 << 19 : 100 << 20;
            const size_t segments = _i >= SCAN ? t.ranks : 2 * ceiling_log(t.ranks) + 8;
            const size_t most = segments * 4 * SEGMENT;
            ck_assert_uint_le(run(&t, WEFT_COLLECTIVES_AUTO).scratch, most);
        }
    }
}
END_TEST

/* Six ranks a host make [0-3] [4-5] | [6-7] [8-11], so two nodes of the tree span the hosts. Under
 * cyclic placement six do, and the result then crosses once. */
START_TEST(a_long_allreduce_crosses_once_for_each_node_that_spans_hosts)
{
    weft_settings.segment = SEGMENT;
    trial t = {.collective = ALLREDUCE, .ranks = 12, .per_host = 6, .bytes = 1 << 20};
    t.placement = BLOCK;
    ck_assert_uint_eq(run(&t, WEFT_COLLECTIVES_AUTO).between_hosts.bytes, (2 + 1) * t.bytes);
    t.placement = CYCLIC;
    ck_assert_uint_eq(run(&t, WEFT_COLLECTIVES_AUTO).between_hosts.bytes, (6 + 1) * t.bytes);
    t.operation = EXACT;
    ck_assert_uint_eq(run(&t, WEFT_COLLECTIVES_AUTO).between_hosts.bytes, (1 + 1) * t.bytes);
}
END_TEST

/* A rank's link carries the data a few times at most, however many ranks there are. Half of the
 * allgatherv's data is one block. */
START_TEST(long_data_takes_the_time_of_a_few_transfers)
{
    const collective collectives[] = {GATHER, SCATTER,   ALLGATHERV,    BCAST,
                                      REDUCE, ALLREDUCE, REDUCE_SCATTER};
    weft_settings.segment = SEGMENT;
    weft_settings.collectives = WEFT_COLLECTIVES_AUTO;
    network = (link_model){.latency = 2e-6, .bandwidth = 1e8}; /* so that copies do not count */
    trial t = {.ranks = 64, .placement = OWN_HOSTS, .per_host = 1, .without_data = true};
    for (size_t i = 0; i < weft_length_of(collectives); i++) {
        t.collective = collectives[i];
        t.bytes = has_blocks(&t) ? 2 << 20 : 128 << 20;
        const double once = (double)whole_bytes(&t) / network.bandwidth;
        const outcome o = simulate(&t);
        expect(o.fault == NO_FAULT && o.seconds < (i < 3 ? 1.2 : 3.2) * once, "takes too long", &t,
               &o);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, long_data_takes_the_time_of_a_few_transfers);
    tcase_add_test(tests, a_long_allreduce_crosses_once_for_each_node_that_spans_hosts);
    tcase_add_test(tests, a_crowded_host_takes_two_steps_for_a_barrier_and_keeps_the_order);
    tcase_add_loop_test(tests, scratch_does_not_grow_with_a_long_reduction, REDUCE, COLLECTIVES);
    tcase_add_loop_test(tests, the_chosen_algorithms_are_right_at_every_length, 0, COLLECTIVES);
    tcase_add_loop_test(tests, every_small_size_is_right_in_every_placement, 0, COLLECTIVES);
    tcase_add_loop_test(tests, a_thousand_ranks_are_right, 0, COLLECTIVES);
    tcase_add_loop_test(tests, four_thousand_ranks_are_right, 0, COLLECTIVES);
}
