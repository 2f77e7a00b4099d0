/* The algorithms in shared memory, and recursive halving, give the right results in the simulator,
 * whether their slots are played as slots or as messages. */
#include "coll/algorithms.h"
#include "coll/shared.h"
#include "coll/slots.h"
#include "coll/trials.h"

enum {
    LARGE = 256,
    SHARE = 1024, /* A reduction has about one owner for so many bytes. */
};

static int next_size(int ranks)
{
    return ranks == MOST_SMALL ? LARGE : ranks + 1;
}

/* Every order of magnitude up to `most` is as likely as another. */
static size_t draw_length(uint64_t *seed, size_t most)
{
    const int elements = (int)weft_max(most / ELEMENT, 1);
    return (size_t)ELEMENT *
           (1 + draw(seed, elements >> draw(seed, 1 + ceiling_log(elements)) | 1));
}

/* Draws all that the trial leaves open, with a segment that makes up to about ten ragged rounds. */
static void run_drawn(trial t, uint64_t *seed)
{
    t.topology = (topology)draw(seed, TOPOLOGIES);
    t.binding = (binding)draw(seed, BINDINGS);
    t.crowded = draw(seed, 3) == 0;
    t.root = draw(seed, t.ranks);
    t.in_place = draw(seed, 2) && !(t.instead && t.collective == ALLTOALL);
    t.untimed = true;
    const bool cuts_all_blocks = t.collective == ALLTOALL || t.collective >= REDUCE_SCATTER;
    const size_t cut = cuts_all_blocks || has_ragged_blocks(&t) ? whole_bytes(&t) : t.bytes;
    const int most_rounds = has_blocks(&t) && t.ranks > 40 ? 2 : 10;
    weft_settings.segment = draw(seed, 2) ? SEGMENT : cut / 4 / (1 + draw(seed, most_rounds)) + 3;
    simulate_faultless(&t);
}

static size_t most_bytes(const trial *t, size_t in_all)
{
    const size_t copies = (size_t)t->ranks * (has_blocks(t) ? t->ranks : 1);
    return in_all / copies;
}

static void reduce_shared(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    weft_reduce_shared(plan, &weft_plan_hierarchy(plan)->levels, data, result, root);
}

static void reduce_halving(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    weft_reduce_halving(plan, &weft_plan_hierarchy(plan)->levels, data, result, root,
                        weft_round_for(data));
}

static void allreduce_shared(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    weft_allreduce_shared(plan, data, result);
}

static void allreduce_halving(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    const weft_levels *levels = &weft_plan_hierarchy(plan)->levels;
    weft_allreduce_halving(plan, levels, levels->count, data, result, weft_round_for(data));
}

static void reduce_scatter_halving(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    const weft_blocks blocks = weft_equal_blocks(data, result.bytes);
    const weft_buffer mine =
        weft_same_place(&data, &result) ? weft_block(blocks, plan->rank) : result;
    weft_reduce_scatter_halving(plan, &weft_plan_hierarchy(plan)->levels, blocks, mine,
                                weft_round_for(data));
    weft_plan_copy(plan, result, mine);
}

static void allgather_doubling(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    weft_allgather_shared_doubling(plan, data, weft_equal_blocks(result, data.bytes));
}

/* These two take one chunk or two, the second of them shorter. */
static void reduce_scatter_shared(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    const weft_blocks blocks = weft_equal_blocks(data, result.bytes);
    const weft_buffer mine =
        weft_same_place(&data, &result) ? weft_block(blocks, plan->rank) : result;
    weft_reduce_scatter_shared(plan, blocks, mine,
                               (result.bytes / ELEMENT / (1 + root % 2) + 1) * ELEMENT);
    weft_plan_copy(plan, result, mine);
}

static void alltoall_shared(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    const size_t block = data.bytes / plan->size;
    weft_alltoall_shared(plan, weft_equal_blocks(data, block), weft_equal_blocks(result, block),
                         block, block / (1 + root % 2) + 1);
}

/* The algorithms that the rules choose only for some lengths or numbers of ranks. */
static const struct {
    algorithm *algorithm;
    collective collective;
    size_t in_all; /* the most bytes that all ranks have together */
} algorithms[] = {
    {reduce_shared, REDUCE, 1 << 18},
    {reduce_halving, REDUCE, 1 << 22},
    {allreduce_shared, ALLREDUCE, 1 << 18},
    {allreduce_halving, ALLREDUCE, 1 << 22},
    {reduce_scatter_shared, REDUCE_SCATTER, 1 << 18},
    {reduce_scatter_halving, REDUCE_SCATTER, 1 << 22},
    {allgather_doubling, ALLGATHER, 1 << 18},
    {alltoall_shared, ALLTOALL, 1 << 18},
};

START_TEST(each_algorithm_is_right_at_every_size)
{
    uint64_t seed = _i;
    trial t = {.collective = algorithms[_i].collective, .per_host = 1};
    t.instead = algorithms[_i].algorithm;
    for (t.ranks = 2; t.ranks <= LARGE; t.ranks = next_size(t.ranks)) {
        for (t.slots = AS_SLOTS; t.slots < SLOT_PLAYS; t.slots++) {
            t.bytes = draw_length(&seed, weft_min(most_bytes(&t, algorithms[_i].in_all), 1 << 18));
            run_drawn(t, &seed);
        }
    }
}
END_TEST

/* Halving by messages has radix 2, which is for every operation. */
static void halving_by_messages(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    (void)root;
    weft_levels levels = {.widths = {1}};
    weft_levels_extend(&levels, plan->size, 2);
    weft_allreduce_halving(plan, &levels, 0, data, result, data.bytes);
}

/* Data that gives every rank a share takes too long to check at every size. */
START_TEST(halving_is_right_when_every_rank_can_own_a_share)
{
    uint64_t seed = _i;
    trial t = {.collective = ALLREDUCE, .per_host = 1, .slots = (slot_play)_i};
    t.instead = t.slots == NO_SLOTS ? halving_by_messages : allreduce_halving;
    for (t.ranks = 2; t.ranks <= LARGE; t.ranks = next_size(t.ranks)) {
        t.operation = t.slots == NO_SLOTS && draw(&seed, 2) ? USER : ORDERED;
        t.without_data = t.ranks > 40 && draw(&seed, 8) > 0;
        t.bytes = (size_t)SHARE * (t.ranks + 4) + draw_length(&seed, SHARE);
        run_drawn(t, &seed);
    }
}
END_TEST

START_TEST(the_choice_on_one_host_is_right_at_every_size)
{
    uint64_t seed = _i;
    trial t = {.collective = (collective)_i, .per_host = 1};
    for (t.ranks = 1; t.ranks <= LARGE; t.ranks = next_size(t.ranks)) {
        for (t.slots = t.ranks > 40 && has_blocks(&t) ? AS_SLOTS : NO_SLOTS; t.slots < SLOT_PLAYS;
             t.slots++) {
            t.operation = (operation)draw(&seed, OPERATIONS);
            t.bytes = draw_length(&seed, most_bytes(&t, 1 << 21));
            run_drawn(t, &seed);
        }
    }
}
END_TEST

/* Each placement has every size up to 40, and one in five of the others. */
START_TEST(the_stage_on_each_host_is_right_in_every_placement)
{
    uint64_t seed = _i;
    trial t = {.collective = (collective)_i};
    for (t.ranks = 2; t.ranks <= LARGE; t.ranks = next_size(t.ranks)) {
        for (t.placement = OWN_HOSTS; t.placement < PLACEMENTS; t.placement++) {
            if (t.ranks > 40 && has_blocks(&t) && t.ranks % 5 != (int)t.placement - OWN_HOSTS) {
                continue;
            }
            t.slots = draw(&seed, 2) ? AS_SLOTS : AS_MESSAGES;
            t.per_host = 2 + draw(&seed, draw(&seed, 2) ? 15 : t.ranks);
            t.operation = (operation)draw(&seed, OPERATIONS);
            t.bytes = draw_length(&seed, most_bytes(&t, 1 << 20));
            run_drawn(t, &seed);
        }
    }
}
END_TEST

/* Long enough for the rules between hosts that halve, or that use pipelines. */
START_TEST(long_data_across_hosts_is_right)
{
    static const int shapes[][2] = {{7, 2}, {16, 4}, {21, 4}, {24, 6}, {35, 8}, {36, 12}, {70, 16}};
    uint64_t seed = _i;
    trial t = {.collective = (collective)_i};
    for (size_t i = 0; i < weft_length_of(shapes); i++) {
        t.ranks = shapes[i][0];
        t.per_host = shapes[i][1];
        for (t.placement = BLOCK; t.placement < PLACEMENTS; t.placement++) {
            for (t.slots = NO_SLOTS; t.slots < SLOT_PLAYS; t.slots++) {
                const size_t least = has_blocks(&t) ? 4096 : draw(&seed, 4) ? 32 << 10 : 150 << 10;
                t.operation = (operation)draw(&seed, t.slots == NO_SLOTS ? OPERATIONS : USER);
                t.bytes = least + draw_length(&seed, least / 2);
                t.without_data = t.ranks > 24 && t.placement != BLOCK;
                run_drawn(t, &seed);
            }
        }
    }
}
END_TEST

/* With the usual segment, so that slots are as long as they get, and some parts go as messages. */
START_TEST(long_data_fits_its_slots)
{
    static const int sizes[] = {2, 3, 9, 33, 64, 65};
    weft_settings.segment = _i % 2 ? SEGMENT : 1 << 30;
    trial t = {.collective = (collective)(_i / 2), .per_host = 1, .slots = AS_SLOTS};
    t.untimed = true;
    for (size_t i = 0; i < weft_length_of(sizes); i++) {
        t.ranks = sizes[i];
        for (t.bytes = 5000; t.bytes < most_bytes(&t, 1 << 30) && t.bytes < 1 << 22; t.bytes *= 5) {
            t.without_data = t.bytes > most_bytes(&t, 1 << 21);
            t.crowded = !t.crowded;
            simulate_faultless(&t);
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    static const collective by_hosts[] = {BARRIER,        BCAST,          GATHER, SCATTER,
                                          ALLGATHER,      ALLTOALL,       REDUCE, ALLREDUCE,
                                          REDUCE_SCATTER, REDUCE_SCATTERV};
    tcase_add_loop_test(tests, each_algorithm_is_right_at_every_size, 0,
                        weft_length_of(algorithms));
    tcase_add_loop_test(tests, halving_is_right_when_every_rank_can_own_a_share, 0, SLOT_PLAYS);
    tcase_add_loop_test(tests, the_choice_on_one_host_is_right_at_every_size, 0, SCAN);
    for (size_t i = 0; i < weft_length_of(by_hosts); i++) {
        tcase_add_loop_test(tests, the_stage_on_each_host_is_right_in_every_placement, by_hosts[i],
                            by_hosts[i] + 1);
    }
    tcase_add_loop_test(tests, long_data_across_hosts_is_right, REDUCE, REDUCE_SCATTERV);
    tcase_add_loop_test(tests, long_data_across_hosts_is_right, BCAST, BCAST + 1);
    tcase_add_loop_test(tests, long_data_fits_its_slots, 0, 2 * SCAN);
}
