/* What the algorithms in shared memory cost on the simulator's model, with a core for each rank. */
#include "coll/algorithms.h"
#include "coll/trials.h"

#include <stdio.h>
#include <string.h>

enum {
    KiB = 1024,
    MiB = 1024 * KiB,
};

static const struct {
    int ranks;
    topology topology;
    binding binding;
} hosts[] = {
    {64, INTEL_64, IN_ORDER},
    {64, AMD_256, IN_ORDER},
    {64, AMD_96, BY_SOCKET},
    {256, AMD_256, IN_ORDER},
};

/* Short, medium and long, of the vector or of one block. */
static const struct {
    collective collective;
    size_t lengths[3];
} rows[] = {
    {BARRIER, {0, 0, 0}},
    {BCAST, {8, 24 * KiB, 4 * MiB}},
    {REDUCE, {8, 24 * KiB, 4 * MiB}},
    {ALLREDUCE, {8, 24 * KiB, 4 * MiB}},
    {GATHER, {8, KiB, 48 * KiB}},
    {SCATTER, {8, KiB, 48 * KiB}},
    {ALLGATHER, {8, KiB, 48 * KiB}},
    {ALLTOALL, {8, KiB, 48 * KiB}},
    {REDUCE_SCATTER, {8, KiB, 48 * KiB}},
};

static trial on_one_host(collective which, int ranks, size_t bytes)
{
    weft_settings.segment = SEGMENT;
    return (trial){.collective = which,
                   .ranks = ranks,
                   .per_host = 1,
                   .slots = AS_SLOTS,
                   .bytes = bytes,
                   .without_data = true};
}

/* Where the rules keep to messages, or the parts are too long for slots, the two are level. If
 * neighbouring ranks are on different sockets, the tree's order takes half of a reduce-scatter's
 * data across the link either way, and slots add the shares of the result. */
static double allowance(const trial *t, const outcome *ours)
{
    if (t->collective == REDUCE_SCATTER && t->binding == BY_SOCKET && t->bytes > KiB) {
        return 1.07;
    }
    return ours->slots > 0 ? 1 : 1.02;
}

START_TEST(slots_beat_messages_and_no_line_has_two_writers)
{
    const size_t row = _i / 3;
    char losses[1024] = "";
    for (size_t i = 0; i < weft_length_of(hosts); i++) {
        trial t = on_one_host(rows[row].collective, hosts[i].ranks, rows[row].lengths[_i % 3]);
        t.topology = hosts[i].topology;
        t.binding = hosts[i].binding;
        ck_assert_int_le(t.ranks, cores_in(t.topology));
        const outcome ours = simulate_faultless(&t);
        expect(ours.most_writers == 1, "shares a line with another writer", &t, &ours);
        t.slots = NO_SLOTS;
        const double in_messages = simulate_faultless(&t).seconds;
        if (ours.seconds >= in_messages * allowance(&t, &ours)) {
            const size_t used = strlen(losses);
            snprintf(losses + used, sizeof losses - used, " %d ranks, %s %s: %.2f us against %.2f;",
                     t.ranks, topology_names[t.topology], binding_names[t.binding],
                     ours.seconds * 1e6, in_messages * 1e6);
        }
    }
    ck_assert_msg(!*losses, "%s of %zu bytes loses to messages:%s",
                  collective_names[rows[row].collective], rows[row].lengths[_i % 3], losses);
}
END_TEST

/* A flat algorithm has a short chain too, so the operands that one rank takes are also bounded. */
START_TEST(the_chain_of_a_short_allreduce_grows_as_the_logarithm)
{
    for (topology which = 0; which < TOPOLOGIES; which++) {
        for (int ranks = 2; ranks <= cores_in(which); ranks++) {
            trial t = on_one_host(ALLREDUCE, ranks, 8);
            t.topology = which;
            t.untimed = true;
            t.binding = (binding)_i;
            const outcome o = simulate_faultless(&t);
            const int log = ceiling_log(t.ranks);
            expect(o.steps <= log + 1, "waits too often", &t, &o);
            expect(o.most_copied <= 4 * log * t.bytes, "takes too many operands", &t, &o);
        }
    }
}
END_TEST

static void by_doubling(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    weft_allreduce_doubling(plan, NULL, data, result);
}

START_TEST(a_medium_allreduce_by_messages_sends_its_vector_twice)
{
    trial t = on_one_host(ALLREDUCE, 256, 256 * KiB);
    t.slots = _i ? AS_SLOTS : NO_SLOTS;
    t.operation = _i ? USER : ORDERED;
    const outcome halving = simulate_faultless(&t);
    t.instead = by_doubling;
    const outcome doubling = simulate_faultless(&t);
    ck_assert_uint_eq(doubling.most_sent, 8 * t.bytes);
    ck_assert_uint_le(halving.most_sent, 2 * t.bytes);
    ck_assert_double_lt(halving.seconds, doubling.seconds / 2);
}
END_TEST

/* A root changes places with the top of the tree, which may put each among another cache's ranks.
 */
START_TEST(a_broadcast_enters_most_caches_once_however_ranks_are_bound)
{
    static const int roots[] = {0, 1, 128, 201};
    trial t = on_one_host(BCAST, 256, MiB);
    t.binding = (binding)_i;
    const size_t lines = t.bytes / WEFT_CACHE_LINE * 102 / 100; /* with the flags */
    for (size_t i = 0; i < weft_length_of(roots); i++) {
        t.root = roots[i];
        const bool is_top = t.root == 0 && t.binding != SHUFFLED;
        const outcome o = simulate_faultless(&t);
        ck_assert_uint_le(o.lines_across_caches, (is_top ? 31 : 34) * lines);
        ck_assert_uint_le(o.lines_across_sockets, (is_top ? 1 : 3) * lines);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    /* A barrier has one length, so the first two cases are skipped. */
    tcase_add_loop_test(tests, slots_beat_messages_and_no_line_has_two_writers, 2,
                        3 * weft_length_of(rows));
    tcase_add_loop_test(tests, the_chain_of_a_short_allreduce_grows_as_the_logarithm, 0, BINDINGS);
    tcase_add_loop_test(tests, a_medium_allreduce_by_messages_sends_its_vector_twice, 0, 2);
    tcase_add_loop_test(tests, a_broadcast_enters_most_caches_once_however_ranks_are_bound, 0,
                        BINDINGS);
}
